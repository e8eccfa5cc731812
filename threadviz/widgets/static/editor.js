// A text area with line numbers, which marks the line of an error. Ctrl+Enter runs the text.

const INDENT = "    ";

function element(tag, className, parent, properties = {}) {
  const made = Object.assign(document.createElement(tag), { className }, properties);
  parent.append(made);
  return made;
}

function render({ model, el }) {
  const sheet = element("div", "tv-edit-sheet", element("div", "tv-edit-frame", el));
  const rows = element("div", "tv-edit-rows", sheet);
  rows.setAttribute("aria-hidden", "true");
  const area = element("textarea", "tv-edit-text", sheet, { spellcheck: false, autocapitalize: "off" });
  area.setAttribute("aria-label", "Kernel source");
  area.dataset.lmSuppressShortcuts = "true"; // or JupyterLab would take Shift+Enter and run the cell
  const tools = element("div", "tv-edit-tools", el);
  const run = element("button", "jupyter-button tv-button tv-primary", tools, { type: "button", textContent: "Run" });
  const copy = element("button", "jupyter-button tv-button", tools, { type: "button", textContent: "Copy" });
  const status = element("span", "tv-hint", tools);
  status.setAttribute("role", "status");
  let of = -1; // the kernel whose text this is
  let leaving = false; // after Escape, Tab moves on, so that the keyboard is never trapped

  // The rows hold the text too, unseen, so that they wrap as it does and give the text area its height.
  function draw() {
    const { ran, first, marks, error } = model.get("shown");
    const fresh = area.value === ran;
    rows.replaceChildren();
    area.value.split("\n").forEach((text, at) => {
      const row = element("div", `tv-edit-row ${(fresh && marks[first + at]) || ""}`, rows);
      element("span", "tv-number", row, { textContent: first + at });
      element("span", "tv-edit-ghost", row, { textContent: text });
      if (fresh && error?.line === first + at) element("span", "tv-edit-error", row, { textContent: error.text });
    });
    status.textContent = fresh ? "Ctrl+Enter runs. Esc, then Tab, leaves the text." : "Changed since the last run.";
  }

  // Each kernel has its own draft, so that a keystroke still on its way cannot land in the next kernel's text.
  function typed() {
    model.set("draft", { of, text: area.value });
    model.save_changes();
    draw();
  }

  function start() {
    model.send({ of, text: area.value });
  }

  function insert(text) {
    if (document.execCommand("insertText", false, text)) return; // the one way that keeps the undo history
    area.setRangeText(text, area.selectionStart, area.selectionEnd, "end");
    typed();
  }

  function lineStart() {
    return area.value.slice(0, area.selectionStart).lastIndexOf("\n") + 1;
  }

  function indent(outwards) {
    if (!outwards && area.selectionStart === area.selectionEnd) return insert(INDENT);
    const start = lineStart();
    const rest = area.value.indexOf("\n", Math.max(area.selectionEnd - 1, area.selectionStart));
    const end = rest < 0 ? area.value.length : rest;
    const lines = area.value.slice(start, end);
    const moved = outwards ? lines.replace(/^( {1,4}|\t)/gm, "") : lines.replace(/^(?=.)/gm, INDENT);
    if (moved === lines) return;
    area.setSelectionRange(start, end);
    insert(moved);
    if (moved.includes("\n")) area.setSelectionRange(start, start + moved.length);
  }

  area.addEventListener("input", typed);
  area.addEventListener("keydown", (event) => {
    event.stopPropagation();
    const left = leaving;
    leaving = event.key === "Escape" || (left && event.key === "Shift");
    if (event.isComposing) return;
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey || event.shiftKey)) start();
    else if (event.key === "Tab" && !left) indent(event.shiftKey);
    else if (event.key === "Enter") {
      const before = area.value.slice(lineStart(), area.selectionStart);
      insert(`\n${before.match(/^[ \t]*/)[0]}${/[:{]\s*$/.test(before) ? INDENT : ""}`);
    } else return;
    event.preventDefault();
  });
  run.addEventListener("click", start);
  copy.addEventListener("click", () => {
    const caret = area.selectionEnd;
    area.select();
    const copied = document.execCommand("copy"); // navigator.clipboard is missing on a server without https
    if (copied) area.setSelectionRange(caret, caret);
    status.textContent = copied ? "Copied." : "Selected. Press Ctrl+C to copy.";
  });

  function follow() {
    const draft = model.get("draft");
    if (draft.of === model.get("shown").of) {
      of = draft.of;
      if (draft.text !== area.value) area.value = draft.text;
    }
    draw();
  }

  model.on("change:draft", follow);
  model.on("change:shown", follow);
  follow();
}

export default { render };
