// A text area over numbered, coloured rows, which mark the lines of faults. Ctrl+Enter runs the text.

const INDENT = "    ";
const LEADING_INDENT = /^( {1,4}|\t)/gm;
const START_OF_TEXT_LINE = /^(?=.)/gm;
const OPENS_BLOCK = /[:{]\s*$/;
const GUTTER_DIGIT = 6.5; // pixels
const GUTTER_PADDING = 6;
const LEAST_GUTTER = 24;
const LINES_ABOVE_MARK = 2; // that are brought into view with it
// What to bring into view, most wanted first.
const MARKS = [".tv-focus", ".tv-error", ".tv-warning", ".tv-patched", ".tv-start"];

function addElement(tag, className, parent, properties = {}) {
  const made = Object.assign(document.createElement(tag), { className }, properties);
  parent.append(made);
  return made;
}

function addButton(label, className, parent, action) {
  const made = addElement("button", `jupyter-button tv-button ${className}`, parent, { type: "button" });
  made.textContent = label;
  made.addEventListener("click", action);
  return made;
}

// How many items two strings or arrays have in common at their start, and then how many at their end.
function commonEnds(one, other) {
  const most = Math.min(one.length, other.length);
  let start = 0;
  while (start < most && one[start] === other[start]) start++;
  let end = 0;
  while (start + end < most && one[one.length - 1 - end] === other[other.length - 1 - end]) end++;
  return [start, end];
}

// Each line of a text as pairs of a class and some characters. The colours may be those of an earlier text.
function coloredLines(text, colors) {
  const classes = colors.flatMap(([name, piece]) => Array(piece.length).fill(name));
  const colored = colors.map(([, piece]) => piece).join("");
  const ended = text.endsWith("\n") ? text : `${text}\n`; // as Pygments ends it
  const [start, end] = commonEnds(ended, colored);
  const classAt = (at) => {
    if (at < start) return classes[at];
    return at >= ended.length - end ? classes[at + colored.length - ended.length] : "";
  };
  const lines = [[]];
  for (let at = 0; at < text.length; at++) {
    const line = lines.at(-1);
    if (text[at] === "\n") lines.push([]);
    else if (line.at(-1)?.[0] === classAt(at)) line.at(-1)[1] += text[at];
    else line.push([classAt(at), text[at]]);
  }
  return lines;
}

// For each line, its position in the text that ran, or -1 if it is new. Marks so stay with their lines.
function positionsAsRun(lines, ranLines) {
  const [start, end] = commonEnds(lines, ranLines);
  let next = start;
  return lines.map((line, at) => {
    if (at < start) return at;
    if (at >= lines.length - end) return at + ranLines.length - lines.length;
    const found = line.trim() ? ranLines.indexOf(line, next) : -1;
    if (found < 0 || found >= ranLines.length - end) return -1;
    next = found + 1;
    return found;
  });
}

function makeRow({ number, classes, pieces, error }) {
  const row = Object.assign(document.createElement("div"), { className: `tv-edit-row ${classes}` });
  addElement("span", "tv-number", row, { textContent: number });
  const text = addElement("span", "tv-text", row);
  for (const [name, piece] of pieces) addElement("span", name, text, { textContent: piece });
  if (error) addElement("span", "tv-edit-error", row, { textContent: error });
  return row;
}

// `model` is a widget's, or in a live page one that has the same methods.
export class Editor {
  #kernel = -1; // the number of the kernel whose text this is
  #tabLeaves = false; // after Escape, Tab moves on, so that the keyboard is never trapped
  #drawn = []; // what each row shows, so that a keystroke makes only the rows that it changes
  #sent = null; // the text that is on its way to being run
  #others = "";
  #revealed = {}; // the kernel and its mark that were last brought into view
  #resized = new ResizeObserver(() => this.#reveal({ again: !this.#hasFocus }));

  constructor(model, root) {
    this.model = model;
    this.frame = addElement("div", "tv-edit-frame", root);
    this.title = addElement("div", "tv-remarks tv-file", this.frame);
    const sheet = addElement("div", "tv-edit-sheet", this.frame);
    this.rows = addElement("div", "tv-edit-rows", sheet);
    this.rows.setAttribute("aria-hidden", "true");
    this.area = addElement("textarea", "tv-edit-text", sheet, {
      spellcheck: false,
      autocapitalize: "off",
      wrap: "off",
    });
    this.area.setAttribute("aria-label", "Kernel source");
    this.area.dataset.lmSuppressShortcuts = "true"; // or JupyterLab would take Shift+Enter and run the cell
    this.area.addEventListener("input", () => this.#onInput());
    this.area.addEventListener("keydown", (event) => this.#onKey(event));
    this.area.addEventListener("scroll", () => this.#passOnScroll());
    for (const name of ["focus", "blur"]) this.area.addEventListener(name, () => this.#drawTools());
    this.others = addElement("div", "tv-edit-others", this.frame);
    this.note = addElement("div", "tv-edit-note", root);
    this.failure = addElement("div", "tv-edit-failure", root);

    this.tools = addElement("div", "tv-edit-tools", root);
    this.status = addElement("span", "", this.tools);
    this.status.setAttribute("role", "status");
    this.swap = addButton("", "tv-swap", this.tools, () => this.#send("swap"));
    this.swap.title = "Your edit is kept";
    addButton("Copy", "", this.tools, () => this.#copy());
    addButton("Run", "tv-run", this.tools, () => this.#send("run")).title = "Run this text (Ctrl+Enter)";
    this.#resized.observe(this.frame);
  }

  close() {
    this.#resized.disconnect();
  }

  get #hasFocus() {
    return this.area.matches(":focus");
  }

  get #hasRun() {
    return this.area.value === this.model.get("texts").ran;
  }

  // Takes the model's draft, if that is of the kernel on show.
  followModel() {
    const draft = this.model.get("draft");
    const { of, note } = this.model.get("texts");
    if (draft.of === of) {
      if (this.#kernel !== of) {
        this.frame.scrollTo(0, 0);
        this.#sent = null;
      }
      this.#kernel = of;
      if (draft.text !== this.area.value) this.area.value = draft.text;
    }
    const { title, others, failure } = this.model.get("shown");
    this.title.textContent = title;
    // Python has escaped the user's text in these.
    this.note.innerHTML = note ?? "";
    this.failure.innerHTML = failure ?? "";
    if (others !== this.#others) this.others.innerHTML = others;
    this.#others = others;
    this.#drawRows();
    this.#drawTools();
    this.#reveal({ again: false });
  }

  // The rows also give the text area its size.
  #drawRows() {
    const { ran, first, start } = this.model.get("texts");
    const { marks, error } = this.model.get("shown");
    const text = this.area.value;
    const asRun = positionsAsRun(text.split("\n"), ran.split("\n"));
    const rows = coloredLines(text, this.model.get("colors")).map((pieces, at) => {
      const number = first + at;
      if (asRun[at] < 0) return { number, pieces, classes: "tv-not-run" };
      const line = first + asRun[at];
      const classes = marks[line] ?? (line === start ? "tv-start" : "");
      return { number, pieces, classes, error: error?.line === line && error.text };
    });
    const drawn = rows.map((row) => JSON.stringify(row));
    const elements = [...this.rows.children];
    for (const [at, row] of rows.entries()) {
      if (at >= elements.length) this.rows.append(makeRow(row));
      else if (drawn[at] !== this.#drawn[at]) elements[at].replaceWith(makeRow(row));
    }
    for (const element of elements.slice(rows.length)) element.remove();
    this.#drawn = drawn;
    const gutter = String(first + rows.length - 1).length * GUTTER_DIGIT + GUTTER_PADDING;
    this.frame.style.setProperty("--tv-gutter", `${Math.max(gutter, LEAST_GUTTER)}px`);
  }

  #drawTools() {
    const { ran, original, aside } = this.model.get("texts");
    const isEdited = this.area.value !== original || ran !== original;
    this.swap.textContent = isEdited ? "Back to the original" : "Back to my edit";
    this.swap.hidden = !(isEdited || aside);
    this.tools.classList.toggle("tv-not-run", !this.#hasRun);
    let status = "\u270e Click the code to edit it.";
    if (this.#hasRun) this.#sent = null;
    if (this.area.value === this.#sent) status = "Running\u2026";
    else if (!this.#hasRun) status = "Not run yet. Ctrl+Enter runs.";
    else if (isEdited) status = "\u270e This is your edit.";
    else if (this.#hasFocus) status = aside ? "Ctrl+Enter runs." : "Ctrl+Enter runs. Esc, then Tab, leaves the text.";
    if (status !== this.status.textContent) this.status.textContent = status;
  }

  // Scrolls to the first mark when that changes, unless the user is typing. Only the frame moves, never the page.
  #reveal({ again }) {
    const { frame } = this;
    const row = MARKS.map((mark) => frame.querySelector(mark)).find(Boolean);
    if (!(row && frame.clientHeight) || (this.#hasFocus && !this.#hasRun)) return;
    const isStart = row.matches(".tv-start");
    const kernel = `${this.#kernel} ${this.model.get("texts").name}`;
    const mark = `${row.className} ${row.textContent}`;
    // A fault that goes away leaves the text where it is.
    const isSeen = this.#revealed.kernel === kernel && (isStart || (this.#revealed.mark === mark && !again));
    this.#revealed = { kernel, mark };
    if (isSeen) return;
    const height = row.offsetHeight;
    const top = row.getBoundingClientRect().top - frame.getBoundingClientRect().top;
    if (!isStart && top >= 0 && top + height <= frame.clientHeight) return;
    frame.scrollTop += top - Math.min(isStart ? height / 2 : LINES_ABOVE_MARK * height, frame.clientHeight - height);
  }

  // To show its caret, the text area may scroll by itself before the rows have grown. It must stay in line with them.
  #passOnScroll() {
    const { scrollLeft, scrollTop } = this.area;
    this.area.scrollTo(0, 0);
    this.frame.scrollBy(scrollLeft, scrollTop);
  }

  // Each kernel has its own draft, so that a keystroke still on its way cannot land in the next kernel's text.
  #onInput() {
    this.model.set("draft", { of: this.#kernel, text: this.area.value });
    this.model.save_changes();
  }

  #onKey(event) {
    event.stopPropagation();
    const tabLeaves = this.#tabLeaves;
    this.#tabLeaves = event.key === "Escape" || (tabLeaves && event.key === "Shift");
    if (event.isComposing) return;
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey || event.shiftKey)) this.#send("run");
    else if (event.key === "Enter") this.#breakLine();
    else if (event.key === "Tab" && !tabLeaves) this.#indent({ outwards: event.shiftKey });
    else return;
    event.preventDefault();
  }

  #send(action) {
    this.model.send({ action, of: this.#kernel, text: this.area.value });
    this.#sent = action === "run" ? this.area.value : null;
    this.#drawTools();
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
    this.frame.scrollLeft = 0;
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
  for (const name of ["draft", "texts", "colors", "shown"]) model.on(`change:${name}`, () => editor.followModel());
  editor.followModel();
  return () => editor.close();
}

export default { render };
