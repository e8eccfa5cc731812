// A choice, how far the work on it has come, and what must be said of it beside its verdict.

export const HELD = {
  tone: "warning",
  message: "This code came from a link, or from before a reload, and has not run. Read it, and then press Run.",
  hint: "It runs apart from this page, with no network.",
};
const UNCHECKED = { tone: "note", message: "Not checked yet.", hint: "Run checks your answer at several sizes." };
const OVERRULED = { tone: "note", message: "The launch on show is the one on the sliders. Reset goes back." };
const UNLIKE_SAVED = {
  tone: "warning",
  message: "This result differs from the one on its author's computer, so the page's own data may be at fault.",
  hint: "In a browser, NumPy's default integer has 32 bits, and a file is there only if the page opened it.",
};

export class Attempt {
  hasMap = false;
  hasVerdict = false;
  mayBeFixed = false;
  wantsFix = false;
  wantsFit = false;
  fix = null;
  // The saved result that is on show, until the worker has run the same launch.
  saved = null;
  // A sentence about this attempt alone.
  remark = null;

  // One that `isHeld` has code from a link. `beforePatch` has the text and the guess to go back to.
  constructor(choice, { isHeld = false, beforePatch = null, grade = null } = {}) {
    Object.assign(this, { choice, isHeld, beforePatch, grade });
  }

  // Only the saved result of a launch that a page cannot run has a remark.
  get isTooLarge() {
    return Boolean(this.saved?.remark);
  }

  // Takes note that the worker has run what was saved.
  confirm(answer) {
    if (this.saved && gistOf(this.saved.answer) !== gistOf(answer)) this.remark = UNLIKE_SAVED;
    this.saved = null;
  }

  // The sentences that go above the verdict, or nulls.
  sentences(isExercise) {
    const isMarked = isExercise && !this.isHeld;
    const tooLarge = this.isTooLarge && { tone: "note", message: this.saved.remark };
    const overruled = isMarked && (this.choice.grid || this.choice.block) && OVERRULED;
    return { aside: this.remark || tooLarge || overruled || null, grade: isMarked ? (this.grade ?? UNCHECKED) : null };
  }
}

// What two runs of one launch share, even if its data is random.
function gistOf({ data }) {
  const [{ sentences, arrays }] = data.launches;
  return JSON.stringify([sentences[0].tone, arrays.map(({ shape }) => shape)]);
}
