// Keeps what was typed into a form with a text area, for as long as the browser's tab is open.
// A form with data-keep keeps it until it is applied, and data-unapplied says that the page came with such text.
"use strict";

(() => {
  const user = document.querySelector("main")?.dataset.user;
  if (user === undefined) return;
  const forms = () => [...document.forms].filter((form) => form.querySelector("textarea"));
  const keyOf = (form) => JSON.stringify([user, form.getAttribute("action"), form.dataset.keep]);
  // `opened` goes with the text, so that the server can tell when the text began from what has since changed.
  const fields = (form) =>
    [...form.querySelectorAll("textarea, select, input:not([type]), [name=opened]")].filter(
      ({ name }) => name && !/password|secret/.test(name),
    );
  const keep = (form) =>
    sessionStorage.setItem(keyOf(form), JSON.stringify(fields(form).map(({ name, value }) => [name, value])));
  const forget = (form) => sessionStorage.removeItem(keyOf(form));

  function restore(form) {
    const kept = new Map(JSON.parse(sessionStorage.getItem(keyOf(form))));
    const differs = ({ name, value }) => kept.get(name) && kept.get(name).trim() !== value.trim();
    const text = [...form.querySelectorAll("textarea")].find(differs);
    if (!text) return;
    const original = fields(form).map((field) => [field, field.value]);
    for (const [field, value] of original) field.value = kept.get(field.name) ?? value;
    const note = Object.assign(document.createElement("p"), { className: "muted", textContent: "This is the text that you left here. " });
    const discard = Object.assign(document.createElement("button"), { type: "button", className: "link", textContent: "Discard it" });
    discard.addEventListener("click", () => {
      for (const [field, value] of original) field.value = value;
      text.dispatchEvent(new Event("input"));
      forget(form);
      note.remove();
    });
    note.append(discard);
    (text.closest("label, sql-editor") ?? text).before(note);
    form.closest("details")?.setAttribute("open", "");
    text.dispatchEvent(new Event("input", { bubbles: true }));
  }

  document.addEventListener("input", ({ target }) => forms().includes(target.form) && keep(target.form));
  document.addEventListener("submit", ({ target, submitter, defaultPrevented }) => {
    if (defaultPrevented) return;
    if (target.getAttribute("action") === "/sign-out") sessionStorage.clear();
    else if (submitter?.matches("[data-apply]")) forms().filter((form) => form.matches("[data-keep]")).forEach(forget);
    else if (!target.matches("[data-keep]")) forget(target);
  });
  for (const form of forms()) {
    // Going back to a preview must not lose what was typed into it afterwards.
    const isRevisit = performance.getEntriesByType("navigation")[0]?.type !== "navigate" && form.method === "post";
    if (form.matches("[data-unapplied]") && !isRevisit) keep(form);
    else restore(form);
  }
})();
