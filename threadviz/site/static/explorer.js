// What a reader has chosen for one entry, what is known of that so far, and what to ask the worker next.

import { Agenda } from "./agenda.js";
import { Attempt, HELD } from "./attempt.js";
import { Engine } from "./engine.js";
import { FixButtons } from "./fix_buttons.js";
import { GuessTable } from "./guess_table.js";
import { LaunchSliders } from "./launch_sliders.js";
import { isSameChoice, openingChoice } from "./links.js";
import { PageEditor } from "./page_editor.js";
import { PageScreen } from "./screen.js";
import { SelectionView } from "./selection.js";

// Milliseconds for which the sliders must rest: before the verdict is worded, and before a fix is looked for unasked.
const VERDICT_REST = 50;
const FIX_REST = 500;

export class Explorer {
  #attempt = null;
  #reading = null; // the `text` that is to run, and the `kernel` in it
  #explained = { arithmetic: null, flow: null }; // the selections that these have been shown for
  #saved = [];
  #isExercise = false;
  #kept = new Map(); // for each kernel that has been on show, its attempt and its editor's texts

  // `onChoice` is told of each change to `choice`.
  constructor(root, site, onChoice) {
    const find = (selector) => root.querySelector(selector);
    this.root = root;
    this.onChoice = onChoice;
    this.engine = new Engine(site, () => this.agenda.resume());
    this.agenda = new Agenda(
      this.engine,
      () => this.#nextTask(),
      () => this.#showProgress(),
    );
    this.screen = new PageScreen(root);
    this.editor = new PageEditor(find(".tv-editor"), (text) => this.#runText(text));
    this.selection = new SelectionView(find(".selection"), this.screen.view, () => this.agenda.review());
    this.sliders = new LaunchSliders(find(".launch"), {
      onSize: ({ name, setsBlock }, value) =>
        this.#change({ sizes: { ...this.choice.sizes, [name]: value }, ...(setsBlock && { block: null }) }),
      onLaunch: (level, sides) => this.#change({ [level]: sides }),
    });
    this.guesses = new GuessTable(find(".guesses"), {
      onChange: (name, fields) => this.#changeGuess(name, fields),
      onKernel: (kernel) => this.#read({ text: this.choice.text, kernel }),
    });
    this.fixes = new FixButtons(root, {
      search: () => this.#want("wantsFix"),
      launch: (launch) => this.#change(launch),
      patch: (text) => this.#applyPatch(text),
      undo: () => this.#undoPatch(),
    });
    find(".fit").onclick = () => this.#want("wantsFit");
    find(".reset").onclick = () => this.#change({ sizes: {}, grid: null, block: null });
    find(".stop").onclick = () => this.agenda.stop();
    this.screen.onDrawn = (cells) => this.selection.selected && this.selection.ringOn(cells);
    this.screen.view.map.onPick = (cell) => this.#attempt.hasMap && this.selection.select(cell);
    this.screen.view.onExample = (sentence) => this.#showExample(sentence);
  }

  get choice() {
    return this.#attempt.choice;
  }

  // Whether the editor has text that `choice` lacks.
  get hasTextToRun() {
    return this.editor.kept.text !== null && this.editor.text !== this.choice.text;
  }

  // Turns to an entry's page: to the `linked` choice, or else to where the reader left it.
  open({ slug, saved }, { isExercise, linked }) {
    this.#saved = saved;
    this.#isExercise = isExercise;
    this.root.classList.toggle("exercise", isExercise);
    this.#leave();
    this.screen.forgetLook({ color: isExercise ? "value" : "block" });
    const opening = openingChoice(slug);
    const { answer } = saved.find(({ choice }) => isSameChoice(choice, opening));
    this.editor.restore();
    this.#attempt = new Attempt(opening);
    this.#show(this.#attempt, answer);
    if (linked && (linked.text === null || answer.editor.original !== undefined)) {
      this.#turnTo(new Attempt(linked, { isHeld: linked.text !== null }), { text: linked.text });
    } else {
      this.#return(opening);
    }
  }

  // Says something of the launch on show, until that changes.
  remark(sentence) {
    this.#attempt.remark = sentence;
    this.#showProgress();
  }

  // Turns to another variant or language. The sizes stay, to compare. A variant brings its own launch.
  switchTo(changes) {
    const { entry, variant, twin, guess, sizes, grid, block } = this.choice;
    const launch = guess ? {} : { sizes, ...("twin" in changes && { grid, block }) };
    this.#leave();
    this.#return({ ...openingChoice(entry), variant, twin, ...launch, ...changes });
  }

  #leave() {
    if (this.#attempt) this.#kept.set(kernelKey(this.choice), { attempt: this.#attempt, texts: this.editor.kept });
  }

  // Takes up a choice, with any text that its kernel had before.
  #return(choice) {
    const { attempt, texts } = this.#kept.get(kernelKey(choice)) ?? {};
    const { text = null, guess = null } = attempt?.choice ?? {};
    this.#turnTo(new Attempt(guess ? attempt.choice : { ...choice, text }, attempt), texts);
  }

  #turnTo(attempt, texts) {
    this.#reading = null;
    this.sliders.forget();
    this.editor.restore(texts);
    if (attempt.isHeld) {
      const { editor, data } = this.screen.answer;
      const first = attempt.choice.guess ? 1 : editor.first;
      this.editor.show({ ...editor, first, listings: [], errorLine: null }, null, data.launches[0]);
    }
    this.#begin(attempt);
  }

  #change(changes) {
    this.#begin(new Attempt({ ...this.choice, ...changes }, this.#attempt));
  }

  #changeGuess(name, fields) {
    const guess = structuredClone(this.choice.guess);
    Object.assign(guess.proposal.settings[name], fields);
    if ("formula" in fields && !guess.typed.includes(name)) guess.typed.push(name);
    this.#change({ guess });
  }

  #want(what) {
    this.#attempt[what] = true;
    this.agenda.review();
  }

  #begin(attempt) {
    this.#attempt = attempt;
    attempt.saved = this.#saved.find(({ choice }) => isSameChoice(choice, attempt.choice)) ?? null;
    if (attempt.isHeld) this.#showInstead(HELD, "Nothing has run, so there is no map.");
    else if (attempt.saved) this.#show(attempt, attempt.saved.answer);
    this.onChoice();
    this.selection.select(null); // which has the agenda reviewed
  }

  // A link's own text runs with the link's own launch and guesses.
  #runText(text) {
    const { isHeld, choice } = this.#attempt;
    const isAsLinked = isHeld && text === choice.text.replace(/\r\n?/g, "\n");
    if (isAsLinked) this.#begin(new Attempt({ ...choice, text }));
    else this.#read({ text });
  }

  #read(reading) {
    this.#reading = reading;
    this.agenda.review();
  }

  #applyPatch(text) {
    if (this.editor.hasTextToRun) return false;
    this.editor.type(text);
    this.#read({ text, beforePatch: { text: this.choice.text, guess: this.choice.guess } });
    return true;
  }

  #undoPatch() {
    const { beforePatch } = this.#attempt;
    this.editor.goBackTo(beforePatch.text);
    this.#begin(new Attempt({ ...this.choice, ...beforePatch }));
  }

  #showExample(sentence) {
    const { sentences } = this.screen.view.run;
    this.editor.mark(sentences, sentence);
    this.selection.select(sentence.cell ?? null, sentences.indexOf(sentence));
  }

  // While a slider is dragged, the map of an earlier attempt is still worth drawing. The controls are not moved for it.
  async #show(attempt, answer) {
    const [run] = answer.data.launches;
    Object.assign(attempt, { hasMap: true, hasVerdict: Boolean(run.sentences), mayBeFixed: answer.mayBeFixed });
    if (attempt === this.#attempt) {
      this.sliders.show(answer.sliders);
      this.editor.show(answer.editor, attempt.choice.text, run);
      this.guesses.show(answer.guesses, attempt.choice.guess);
    }
    await this.screen.show(answer);
  }

  #fail(attempt, message) {
    Object.assign(attempt, { hasMap: true, hasVerdict: true, saved: null, mayBeFixed: false, wantsFit: false });
    if (attempt !== this.#attempt) return;
    this.selection.select(null);
    this.editor.showUnfinished(attempt.isHeld ? null : attempt.choice.text);
    this.#showInstead({ tone: "error", message }, "Nothing ran to its end, so there is no map.");
  }

  // An example's story is not about a reader's own text.
  #showInstead(sentence, noMap) {
    this.screen.showInstead(sentence, noMap, { keepsStory: this.#isExercise || this.choice.text === null });
  }

  #nextTask() {
    const attempt = this.#attempt;
    if (this.#reading) return this.#readingTask(this.#reading);
    if (attempt.isHeld) return null;
    if (attempt.wantsFit) return this.#fittingTask(attempt);
    if (!attempt.hasMap) return this.#launchTask(attempt, "run");
    if (!attempt.hasVerdict) return { ...this.#launchTask(attempt, "judge"), rest: VERDICT_REST };
    if (attempt.saved && !attempt.isTooLarge) return this.#launchTask(attempt, "judge");
    return this.#selectionTask(attempt) ?? this.#fixTask(attempt);
  }

  #launchTask(attempt, action) {
    const done = (answer) => {
      const { choice } = this;
      const isDragged = !this.#attempt.hasMap && isSameChoice({ ...attempt.choice, ...launchOf(choice) }, choice);
      attempt.confirm(answer);
      return attempt === this.#attempt || isDragged ? this.#show(attempt, answer) : null;
    };
    return { request: { action, choice: attempt.choice }, done, failed: (message) => this.#fail(attempt, message) };
  }

  #readingTask(reading) {
    const { text, kernel, beforePatch } = reading;
    const attempt = this.#attempt;
    const done = ({ choice, grade }) => {
      if (this.#reading !== reading || this.#attempt !== attempt) return;
      this.#reading = null;
      if (choice.guess?.name !== attempt.choice.guess?.name) {
        this.sliders.forget();
        this.screen.forgetLook();
      }
      const read = { guess: choice.guess, text: choice.text === null ? null : text, ...launchOf(choice) };
      this.#begin(new Attempt({ ...attempt.choice, ...read }, { grade, beforePatch }));
    };
    const failed = (message) => {
      if (this.#reading !== reading) return;
      this.#reading = null;
      this.#attempt.grade = null;
      this.#fail(this.#attempt, message);
    };
    return { request: { action: "read", choice: attempt.choice, text, kernel }, done, failed };
  }

  #fittingTask(attempt) {
    const done = ({ grid, remark }) => {
      attempt.wantsFit = false;
      if (attempt !== this.#attempt) return;
      if (grid) this.#change({ grid });
      if (remark) this.remark({ tone: "note", message: remark });
    };
    const failed = (message) => done({ grid: null, remark: message });
    return { request: { action: "fit", choice: attempt.choice }, done, failed };
  }

  #selectionTask({ choice }) {
    const { selected } = this.selection;
    const part = selected && Object.keys(this.#explained).find((each) => this.#explained[each] !== selected);
    if (!part) return null;
    const { array, index } = selected;
    const details = part === "flow" ? { action: "follow", array, index } : { action: "explain", ...selected };
    const done = (answer) => {
      this.#explained[part] = selected;
      if (selected !== this.selection.selected) return;
      if (part === "flow") this.selection.showFlow(answer);
      else this.selection.showArithmetic(answer);
    };
    const failed = (message) => {
      this.#explained = { arithmetic: selected, flow: selected };
      if (selected === this.selection.selected) this.selection.say(message);
    };
    return { request: { ...details, choice }, done, failed };
  }

  // Unasked, a search begins only where a slider can break it off.
  #fixTask(attempt) {
    const isWanted = attempt.wantsFix || (this.engine.canGiveUp && !attempt.isTooLarge);
    if (!attempt.mayBeFixed || attempt.fix || !isWanted) return null;
    const done = (found) => {
      attempt.fix = found.label || attempt.wantsFix ? found : {}; // nobody is told of a failure that they did not ask for
    };
    const rest = attempt.wantsFix ? 0 : FIX_REST;
    return { request: { action: "fix", choice: attempt.choice }, rest, done, failed: (remark) => done({ remark }) };
  }

  #showProgress() {
    const { engine, screen } = this;
    const attempt = this.#attempt;
    const next = this.#nextTask()?.request.action;
    const isOld = !attempt.isHeld || Boolean(this.#reading);
    screen.markStale({
      map: isOld && (!attempt.hasMap || Boolean(this.#reading)),
      verdict: isOld && (!attempt.hasVerdict || Boolean(this.#reading)),
    });
    screen.showStatus(engine, { isSaved: Boolean(attempt.saved), isBusy: this.agenda.action !== null });
    const { aside, grade } = attempt.sentences(this.#isExercise);
    const failure = { tone: "warning", message: "This page cannot run kernels.", hint: engine.failure };
    screen.tell(".aside", engine.state === "failed" ? failure : aside);
    screen.tell(".grade", grade);
    this.fixes.show({
      found: attempt.fix,
      smaller: attempt.saved?.smaller,
      isSearching: engine.state === "ready" && (next === "fix" || (attempt.wantsFix && !attempt.fix)),
      canSearch: attempt.mayBeFixed && !attempt.isTooLarge && !attempt.wantsFix && engine.state !== "failed",
      canUndo: Boolean(attempt.beforePatch),
    });
    this.root.querySelector(".launch").hidden = attempt.isHeld;
    this.root.querySelector(".reset").disabled = isSameChoice(attempt.choice, {
      ...attempt.choice,
      ...launchOf(openingChoice("")),
    });
    this.root.dataset.settled = engine.state === "ready" && !next && !this.agenda.action; // for whoever waits for that
  }
}

function kernelKey({ entry, variant, twin }) {
  return JSON.stringify([entry, variant, twin]);
}

function launchOf({ sizes, grid, block }) {
  return { sizes, grid, block };
}
