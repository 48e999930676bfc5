// Puts the Ace editor in the place of a query's text area, which stays the form's field.
"use strict";

(() => {
  ace.config.set("useStrictCSP", true);
  const { Autocomplete } = ace.require("ace/autocomplete");
  const NAME = /[\p{L}\p{N}_]/u;
  // A column with one of these names needs quotes.
  const RESERVED = /^(all|and|any|array|as|asc|both|case|cast|check|column|create|default|desc|describe|distinct|do|else|end|except|false|fetch|for|from|group|having|in|into|is|join|left|like|limit|not|null|offset|on|only|or|order|pivot|primary|references|right|select|show|some|table|then|to|true|union|unique|using|when|where|window|with)$/;
  const quoted = (name) => (/^[\p{Ll}\p{Lo}_][\p{Ll}\p{Lo}\p{N}_]*$/u.test(name) && !RESERVED.test(name) ? name : `"${name.replaceAll('"', '""')}"`);
  const fetched = new Map();

  function tablesFor(field) {
    const address = new URL(field.dataset.names, location.href);
    if (field.form.elements.warehouse) address.searchParams.set("warehouse", field.form.elements.warehouse.value);
    if (!fetched.has(address.href)) {
      // Without the names the editor still works, and the next key asks again.
      const names = fetch(address).then((response) => response.json());
      fetched.set(address.href, names.catch(() => (fetched.delete(address.href), {})));
    }
    return fetched.get(address.href);
  }

  // After FROM, JOIN or a layer, tables. Anywhere else, the columns of the tables that the query names, or of one alias.
  function completions(tables, text, before) {
    const names = Object.keys(tables);
    const qualifier = before.match(/([\p{L}\p{N}_.]+)\.$/u)?.[1].toLowerCase();
    const start = qualifier ? `${qualifier}.` : "";
    const asTables = names.filter((name) => name.startsWith(start)).map((name) => ({ value: name.slice(start.length), meta: "table", score: name.startsWith("raw.") ? -9 : 0 }));
    if (/\b(from|join)\s+$/i.test(before)) return asTables;
    const read = [...text.replaceAll('"', "").toLowerCase().matchAll(/(\w+\.[\p{L}\p{N}_]+)(?=(?:\s+as)?\s+(\w+)|)/gu)].filter(([, name]) => name in tables);
    const meant = read.filter(([, name, alias]) => !qualifier || [name, name.split(".")[1], alias].includes(qualifier));
    const sources = read.length || qualifier ? meant.map(([, name]) => name) : names;
    const columns = new Map(sources.flatMap((name) => Object.entries(tables[name])));
    return [...[...columns].map(([name, meta]) => ({ caption: name, value: quoted(name), meta, score: 1 })), ...asTables];
  }

  const completerFor = (field) => ({
    identifierRegexps: [NAME],
    async getCompletions(editor, session, { row, column }, prefix, offer) {
      const isProse = /comment|string/.test(session.getTokenAt(row, column)?.type) || /^\d/.test(prefix);
      const before = session.getTextRange(new ace.Range(0, 0, row, column - prefix.length));
      offer(null, isProse ? [] : completions(await tablesFor(field), session.getValue(), before.slice(-200)));
    },
  });

  customElements.define("sql-editor", class extends HTMLElement {
    connectedCallback() {
      const field = this.querySelector("textarea");
      const editor = ace.edit(this.appendChild(document.createElement("div")), {
        value: field.value,
        mode: "ace/mode/sql",
        theme: { cssClass: "in-page-colours" },
        minLines: field.rows,
        maxLines: 28,
        wrap: true,
        placeholder: field.placeholder,
        textInputAriaLabel: field.ariaLabel,
        showPrintMargin: false,
        showFoldWidgets: false,
        highlightActiveLine: false,
        // What is typed is what is written: no bracket or quote is added to it.
        behavioursEnabled: false,
        enableBasicAutocompletion: [completerFor(field)],
        enableLiveAutocompletion: true,
      });
      editor.textInput.setAriaLabel();
      editor.renderer.setScrollMargin(8, 8);
      // Tab takes the first name, or else leaves the editor. Enter takes only a name that the arrow keys chose.
      editor.commands.removeCommands(["indent", "outdent", "gotoline", "showSettingsMenu", "openCommandPalette"]);
      const list = Autocomplete.for(editor);
      Object.assign(list, { autoSelect: false, autoInsert: false });
      editor.commands.addCommand({ name: "startAutocomplete", bindKey: "Ctrl-Space", exec: () => list.showPopup(editor) });
      list.keyboardHandler.bindKey("Tab", () => list.insertMatch(list.popup.getData(Math.max(0, list.popup.getRow()))));
      editor.commands.on("afterExec", ({ args }) => args === "." && list.showPopup(editor));
      field.hidden = true;
      let isFollowing = false;
      editor.on("change", () => {
        if (isFollowing) return;
        field.value = editor.getValue();
        field.dispatchEvent(new Event("input", { bubbles: true }));
      });
      field.addEventListener("input", () => {
        isFollowing = true;
        if (field.value !== editor.getValue()) editor.setValue(field.value, 1);
        isFollowing = false;
      });
    }
  });
})();
