// Conveniences over plain links and forms. Users' text is only ever set as text, or arrives escaped by the server.
"use strict";

const all = (selector) => [...document.querySelectorAll(selector)];
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

// The server takes an address of up to 64 KiB.
const LONGEST_QUERY = 60000;
const queryOf = (form) => new URLSearchParams(new FormData(form)).toString().replaceAll("%0A", "%0D%0A");

let byKeyboard = false;
document.addEventListener("pointerdown", () => (byKeyboard = false));

document.addEventListener("keydown", (event) => {
  byKeyboard = true;
  const { key, target } = event;
  const search = document.querySelector("input[type=search]");
  if (key === "/" && search && !target.matches("input, textarea, select")) {
    event.preventDefault();
    search.select();
  } else if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.matches("textarea")) {
    target.form.requestSubmit();
  } else if (key === "Escape") {
    for (const menu of all(".menu[open]")) {
      menu.open = false;
      menu.querySelector("summary").focus();
    }
  }
});

document.addEventListener("click", ({ target }) => {
  for (const menu of all(".menu[open]")) menu.open = menu.contains(target);
  if (target.matches("[data-copy]")) copy(target);
  if (target.matches("[data-select]")) {
    for (const box of all("[name=draft]")) box.checked = target.dataset.select === "all";
  }
});

// Arrow keys change a list at each step, so the keyboard sends the form with its button.
document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submit]") && !byKeyboard) target.form.requestSubmit();
});

// Apply applies what was previewed, so it is not on offer beside other text.
document.addEventListener("input", ({ target }) => {
  if (!target.form?.matches("[data-previewed]")) return;
  for (const button of all("[data-apply]")) {
    button.disabled = true;
    button.form.querySelector("[data-if-edited]").hidden = false;
  }
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  const tooLong = form.querySelector("[data-if-too-long]");
  if (tooLong) tooLong.hidden = queryOf(form).length < LONGEST_QUERY;
  if (tooLong?.hidden === false || form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) event.preventDefault();
  else if (form.method === "post") form.ariaBusy = "true";
});

addEventListener("pageshow", () => all("form[aria-busy]").forEach((form) => (form.ariaBusy = null)));

async function copy(button) {
  const text = button.previousElementSibling;
  getSelection().selectAllChildren(text);
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
  } catch {
    // A page that is not on HTTPS or loopback has no clipboard.
    button.textContent = "Press Ctrl+C";
  }
}

async function follow(card) {
  const bar = card.querySelector("progress");
  const status = card.querySelector("[role=status]");
  for (;;) {
    try {
      const response = await fetch(card.dataset.progress);
      const job = response.ok && !response.redirected ? await response.json() : null;
      if (!job || job.finished) return location.replace(location.pathname);
      status.textContent = job.total > 1 ? `${job.doing} (${job.done} of ${job.total} done)` : job.doing;
      if (job.total > 1) Object.assign(bar, { max: job.total, value: job.done });
      else bar.removeAttribute("value");
    } catch {
      status.textContent = "The server does not answer. Trying again.";
      await pause(2000);
    }
  }
}

// The page stays usable meanwhile, and drafts that the user has begun to work on are left as they are.
async function previewUnasked(form) {
  const drafts = document.getElementById("drafts");
  const status = form.querySelector("[role=status]");
  const advice = status.textContent;
  let touched = false;
  for (const kind of ["click", "input"]) drafts.addEventListener(kind, () => (touched = true));
  status.textContent = "Trying the drafts…";
  try {
    let response = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
    let page;
    while ((page = parse(await response.text())).querySelector("[data-progress]")) response = await fetch(response.url);
    const refusal = page.querySelector("main > [role=alert]");
    const previewed = page.getElementById("drafts");
    if (refusal) document.querySelector("main").prepend(refusal);
    else if (previewed && !touched) drafts.replaceWith(previewed);
    status.textContent = advice;
  } catch {
    status.textContent = "The server did not answer. Preview the drafts again.";
  }
}

async function drawCharts(card) {
  const charts = new Map();
  const response = await fetch(card.dataset.charts).catch(() => null);
  if (response?.ok) {
    const page = parse(await response.text());
    for (const chart of page.querySelectorAll("[data-column]")) charts.set(chart.dataset.column, chart);
  }
  for (const cell of card.querySelectorAll("td[data-column]")) {
    const why = Object.assign(document.createElement("a"), { href: card.dataset.charts, textContent: "Not drawn. See why" });
    cell.replaceChildren(charts.get(cell.dataset.column) ?? why);
  }
}

all("[data-progress]").forEach(follow);
all("[data-unasked]").forEach(previewUnasked);
all("[data-charts]").forEach(drawCharts);
all("[data-newest-last]").forEach((list) => (list.scrollTop = list.scrollHeight));
all(".graph").forEach((graph) => {
  const { x, y, width } = graph.querySelector("[aria-current]").getBBox();
  graph.scrollTo(x + width / 2 - graph.clientWidth / 2, y - graph.clientHeight / 2);
});
if (!document.querySelector("main > [role=alert]")) {
  all("[data-reveal]").forEach((preview) => {
    preview.focus({ preventScroll: true });
    scrollBy(0, Math.max(0, preview.getBoundingClientRect().top - innerHeight / 2));
  });
}
