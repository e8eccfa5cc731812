// The notebook's editor, over a model that lives in the page.

import { Editor } from "../../widgets/static/editor.js";

const MARKED_TONES = ["error", "warning"];

export class PageEditor {
  #fields = {
    draft: { of: 0, text: "" },
    texts: { of: 0, ran: "", original: "", first: 1 },
    colors: [],
    shown: { marks: {}, error: null, title: "", others: "" },
  };
  #described = null;
  #aside = null; // an edit, while the original is on show

  // `onRun` is given a text to run.
  constructor(root, onRun) {
    this.root = root;
    this.onRun = onRun;
    this.editor = new Editor(this, root);
  }

  get text() {
    return this.#fields.draft.text;
  }

  // Whether something has been typed since the last run.
  get hasTextToRun() {
    return this.text !== this.#fields.texts.ran;
  }

  // What is not kept in a choice, to give to `restore` when the same kernel is on show again.
  get kept() {
    return { text: this.#described && this.hasTextToRun ? this.text : null, aside: this.#aside };
  }

  // Turns to another kernel. Its text follows with the next `show`, unless one was kept.
  restore({ text = null, aside = null } = {}) {
    this.#aside = aside;
    this.#described = null;
    this.root.inert = true; // it still has the last kernel's text
    this.#renumber(text);
  }

  // Puts in a text, as if it had been typed.
  type(text) {
    this.set("draft", { of: this.#fields.draft.of, text });
    this.save_changes();
  }

  // Puts in an earlier text, or with null the original. What has been typed since the last run is set aside.
  goBackTo(text) {
    if (this.hasTextToRun) this.#aside = this.text;
    this.type(text ?? this.#fields.texts.original);
  }

  // Says that no run is under way, though none has ended. `ran` is the text that the sliders would run.
  showUnfinished(ran) {
    if (!this.#described) return;
    this.#fields.texts.ran = ran ?? this.#fields.texts.original;
    this.#fields.shown.marks = {};
    this.#renumber(this.text);
    this.#refresh();
  }

  // `described` is the worker's account of the editor, and `ran` the text that ran, or null for the original.
  show(described, ran, run) {
    this.root.hidden = described.original === undefined;
    if (this.root.hidden) return;
    this.#described = described;
    this.root.inert = false;
    const { draft, texts } = this.#fields;
    const { original, first, lines } = described;
    draft.text ??= ran ?? original;
    Object.assign(texts, { original, first, ran: ran ?? original, aside: this.#aside !== null });
    this.#fields.colors = lines.flatMap((tokens) => [...tokens, ["", "\n"]]);
    if (run.sentences) this.mark(run.sentences, null);
    else this.#refresh();
  }

  // Marks the lines of faults, and that of the `chosen` sentence.
  mark(sentences, chosen) {
    if (!this.#described) return;
    const { listings, errorLine } = this.#described;
    const own = sentences.filter(({ listing, line }) => line && listings.includes(listing));
    const faults = own.filter(({ tone }) => MARKED_TONES.includes(tone)).reverse();
    const marks = Object.fromEntries(faults.map(({ line, tone }) => [line, `tv-${tone}`]));
    if (own.includes(chosen)) marks[chosen.line] = `tv-${chosen.tone} tv-focus`;
    if (errorLine) marks[errorLine] = "tv-error";
    this.#fields.shown.marks = marks;
    this.#refresh();
  }

  // What the editor asks of its model.

  get(name) {
    return this.#fields[name];
  }

  set(name, value) {
    this.#fields[name] = value;
  }

  save_changes() {
    this.#refresh();
  }

  send({ action, text }) {
    const { original, ran } = this.#fields.texts;
    if (action === "swap") {
      const isEdited = text !== original || ran !== original;
      if (isEdited) this.#aside = text === original ? ran : text;
      this.type(isEdited ? original : this.#aside);
    }
    this.onRun(this.text);
  }

  #renumber(text) {
    this.#fields.texts.of++;
    this.#fields.draft = { of: this.#fields.texts.of, text };
  }

  #refresh() {
    if (this.text !== null) this.editor.followModel();
  }
}
