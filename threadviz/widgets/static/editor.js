// A text area with line numbers, which marks the line of an error. Ctrl+Enter runs the text.

const INDENT = "    ";
const LEADING_INDENT = /^( {1,4}|\t)/gm;
const START_OF_TEXT_LINE = /^(?=.)/gm;
const OPENS_BLOCK = /[:{]\s*$/;

function addElement(tag, className, parent, properties = {}) {
  const made = Object.assign(document.createElement(tag), { className }, properties);
  parent.append(made);
  return made;
}

function addButton(label, className, parent, action) {
  const made = addElement("button", `jupyter-button ${className}`, parent, { type: "button", textContent: label });
  made.addEventListener("click", action);
}

class Editor {
  #kernel = -1; // the number of the kernel whose text this is
  #tabLeaves = false; // after Escape, Tab moves on, so that the keyboard is never trapped

  constructor(model, root) {
    this.model = model;
    const sheet = addElement("div", "tv-edit-sheet", addElement("div", "tv-edit-frame", root));
    this.rows = addElement("div", "tv-edit-rows", sheet);
    this.rows.setAttribute("aria-hidden", "true");
    this.area = addElement("textarea", "tv-edit-text", sheet, { spellcheck: false, autocapitalize: "off" });
    this.area.setAttribute("aria-label", "Kernel source");
    this.area.dataset.lmSuppressShortcuts = "true"; // or JupyterLab would take Shift+Enter and run the cell
    this.area.addEventListener("input", () => this.#onInput());
    this.area.addEventListener("keydown", (event) => this.#onKey(event));

    const tools = addElement("div", "tv-edit-tools", root);
    addButton("Run", "tv-button tv-primary", tools, () => this.#run());
    addButton("Copy", "tv-button", tools, () => this.#copy());
    this.status = addElement("span", "tv-hint", tools);
    this.status.setAttribute("role", "status");
  }

  // Takes the model's draft, if that is of the kernel on show.
  followModel() {
    const draft = this.model.get("draft");
    if (draft.of === this.model.get("shown").of) {
      this.#kernel = draft.of;
      if (draft.text !== this.area.value) this.area.value = draft.text;
    }
    this.#drawRows();
  }

  // The rows hold the text too, unseen, so that they wrap as it does and give the text area its height.
  #drawRows() {
    const { ran, first, marks, error } = this.model.get("shown");
    const asRun = this.area.value === ran;
    this.rows.replaceChildren();
    for (const [at, text] of this.area.value.split("\n").entries()) {
      const line = first + at;
      const row = addElement("div", `tv-edit-row ${(asRun && marks[line]) || ""}`, this.rows);
      addElement("span", "tv-number", row, { textContent: line });
      addElement("span", "tv-edit-ghost", row, { textContent: text });
      if (asRun && error?.line === line) addElement("span", "tv-edit-error", row, { textContent: error.text });
    }
    this.status.textContent = asRun
      ? "Ctrl+Enter runs. Esc, then Tab, leaves the text."
      : "Changed since the last run.";
  }

  // Each kernel has its own draft, so that a keystroke still on its way cannot land in the next kernel's text.
  #onInput() {
    this.model.set("draft", { of: this.#kernel, text: this.area.value });
    this.model.save_changes();
    this.#drawRows();
  }

  #onKey(event) {
    event.stopPropagation();
    const tabLeaves = this.#tabLeaves;
    this.#tabLeaves = event.key === "Escape" || (tabLeaves && event.key === "Shift");
    if (event.isComposing) return;
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey || event.shiftKey)) this.#run();
    else if (event.key === "Enter") this.#breakLine();
    else if (event.key === "Tab" && !tabLeaves) this.#indent({ outwards: event.shiftKey });
    else return;
    event.preventDefault();
  }

  #run() {
    this.model.send({ of: this.#kernel, text: this.area.value });
  }

  #copy() {
    const caret = this.area.selectionEnd;
    this.area.select();
    const copied = document.execCommand("copy"); // navigator.clipboard is missing on a server without https
    if (copied) this.area.setSelectionRange(caret, caret);
    this.status.textContent = copied ? "Copied." : "Selected. Press Ctrl+C to copy.";
  }

  // Puts a text in the place of the selection.
  #insert(text) {
    if (document.execCommand("insertText", false, text)) return; // the one way that keeps the undo history
    this.area.setRangeText(text, this.area.selectionStart, this.area.selectionEnd, "end");
    this.#onInput();
  }

  // Where the line starts in which the selection does.
  #lineStart() {
    return this.area.value.slice(0, this.area.selectionStart).lastIndexOf("\n") + 1;
  }

  // The new line is indented as the last one, or more if that opens a block.
  #breakLine() {
    const beforeCaret = this.area.value.slice(this.#lineStart(), this.area.selectionStart);
    const [indentation] = beforeCaret.match(/^[ \t]*/);
    this.#insert(`\n${indentation}${OPENS_BLOCK.test(beforeCaret) ? INDENT : ""}`);
  }

  // Moves the selected lines in or out. With no selection, moving in is typing spaces.
  #indent({ outwards }) {
    const { area } = this;
    if (!outwards && area.selectionStart === area.selectionEnd) {
      this.#insert(INDENT);
      return;
    }
    const start = this.#lineStart();
    const nextBreak = area.value.indexOf("\n", Math.max(area.selectionEnd - 1, area.selectionStart));
    const end = nextBreak < 0 ? area.value.length : nextBreak;
    const lines = area.value.slice(start, end);
    const moved = outwards ? lines.replace(LEADING_INDENT, "") : lines.replace(START_OF_TEXT_LINE, INDENT);
    if (moved === lines) return;
    area.setSelectionRange(start, end);
    this.#insert(moved);
    if (moved.includes("\n")) area.setSelectionRange(start, start + moved.length);
  }
}

function render({ model, el }) {
  const editor = new Editor(model, el);
  model.on("change:draft", () => editor.followModel());
  model.on("change:shown", () => editor.followModel());
  editor.followModel();
}

export default { render };
