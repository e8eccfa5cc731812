// Acts on the workspace around it: enlarges it, brings it into view, and tells Python how many copies
// there are, and whether a slider is held.

const SETTLE_MILLISECONDS = 150; // for the last messages, and for the notebook's own scrolling, which would undo ours
const ARRIVAL_MILLISECONDS = 3000;

// Shift+Enter has run the cell and moved on to the next, or Ctrl+Enter has stayed in it.
function wasJustRun(workspace) {
  return Boolean(workspace.closest(".jp-Cell")?.matches(".jp-mod-active, :has(+ .jp-mod-active)"));
}

// A workspace comes to its size in several steps, as its widgets and its style sheets arrive.
function revealOnceSettled(workspace) {
  let timer = 0;
  const resizes = new ResizeObserver(() => {
    clearTimeout(timer);
    timer = setTimeout(reveal, SETTLE_MILLISECONDS);
  });
  function reveal() {
    if (!wasJustRun(workspace)) return;
    const fits = workspace.offsetHeight <= workspace.closest(".jp-Notebook").clientHeight;
    workspace.scrollIntoView({ block: fits ? "nearest" : "start" });
  }
  resizes.observe(workspace);
  const done = AbortSignal.timeout(ARRIVAL_MILLISECONDS);
  done.addEventListener("abort", () => resizes.disconnect());
  for (const type of ["wheel", "pointerdown"]) {
    window.addEventListener(type, () => resizes.disconnect(), { capture: true, signal: done });
  }
}

// A box for whole numbers drops the point, and so would turn 2.5 into 25.
function letPointThrough(event) {
  if (event.key === "." && event.target.matches("input[type=number]")) event.stopPropagation();
}

// The other findings come in below the first, which on a laptop is off the screen.
function revealFindings({ target }) {
  const verdict = target.closest(".tv-more")?.closest(".tv-verdict:not(.tv-expanded)");
  if (!verdict) return;
  const opened = new MutationObserver(() => {
    opened.disconnect();
    setTimeout(() => verdict.scrollIntoView({ block: "nearest", behavior: "smooth" }), SETTLE_MILLISECONDS);
  });
  opened.observe(verdict, { attributeFilter: ["class"] });
}

// A click on a finding does what its Show button does, unless it ends the selecting of some text.
function showFinding({ target }) {
  if (!getSelection().isCollapsed) return;
  target.closest(".tv-showable")?.closest(".tv-finding").querySelector("button").click();
}

class Agent {
  #listeners = new AbortController();
  #placed = new ResizeObserver(() => this.#onPlaced());
  #workspace = null;
  #isNested = false;

  // `count` takes the change in the number of copies, and `hold` whether a slider is held.
  // Only a workspace's first copy `isNew`.
  constructor(root, { count, hold, isNew }) {
    Object.assign(this, { root, count, hold, isNew });
    this.button = Object.assign(document.createElement("button"), { type: "button" });
    this.button.className = "jupyter-button tv-button tv-enlarge";
    this.button.addEventListener("click", () => this.#setEnlarged(!this.#workspace.popover));
    this.#label(false);
    root.append(this.button);
    count(1);
    this.#placed.observe(root);
  }

  close() {
    this.#placed.disconnect();
    this.#listeners.abort();
    if (!this.#isNested) this.count(-1);
  }

  // The root has no parent until it is on the page, which is also when it first has a size.
  #onPlaced() {
    const workspace = this.root.closest(".tv-workspace");
    if (!(workspace && this.root.clientWidth)) return;
    this.#placed.disconnect();
    this.#workspace = workspace;
    this.#isNested = Boolean(workspace.parentElement.closest(".widget-box, .widget-output, .jupyter-widget-tab"));
    const { signal } = this.#listeners;
    workspace.addEventListener("keypress", letPointThrough, { capture: true, signal });
    workspace.addEventListener("click", revealFindings, { signal });
    workspace.addEventListener("click", showFinding, { signal });
    workspace.addEventListener("pointerdown", (event) => this.#onPress(event), { capture: true, signal });
    window.addEventListener("keydown", (event) => this.#onKey(event), { capture: true, signal });
    if (this.isNew) revealOnceSettled(workspace);
  }

  // A hand that drags a slider stops between its steps for longer than any timer could wait.
  #onPress({ target, button }) {
    if (button !== 0 || !target.closest(".tv-launch .widget-slider")) return;
    const held = new AbortController();
    const release = () => {
      held.abort();
      this.hold(false);
    };
    for (const type of ["pointerup", "pointercancel"]) {
      window.addEventListener(type, release, { capture: true, signal: held.signal });
    }
    this.hold(true);
  }

  // Escape shrinks, unless it is meant for a map's selection or for the editor.
  #onKey({ key, target }) {
    if (key !== "Escape" || !this.#workspace.popover) return;
    const isTaken = target.matches("textarea, .tv-plot:has(.tv-spot:not([hidden]))");
    if (!isTaken) this.#setEnlarged(false);
  }

  // Only the top layer escapes the notebook's panels, which clip even what has a fixed position.
  #setEnlarged(enlarged) {
    const workspace = this.#workspace;
    workspace.popover = enlarged ? "manual" : null;
    if (enlarged) workspace.showPopover();
    else workspace.scrollIntoView({ block: "nearest" });
    this.#label(enlarged);
  }

  #label(enlarged) {
    this.button.textContent = enlarged ? "Shrink" : "Enlarge";
    this.button.title = enlarged ? "Go back to the notebook (Esc)" : "Fill the window";
  }
}

// The count starts afresh with each page, since a page that is closed cannot say so.
export default () => {
  let copies = 0;
  let isNew = true;
  return {
    initialize({ model }) {
      isNew = model.get("copies") === 0;
    },
    render({ model, el }) {
      const count = (change) => {
        copies += change;
        model.set("copies", copies);
        model.save_changes();
      };
      const hold = (isHeld) => {
        model.set("holds_slider", isHeld);
        model.save_changes();
      };
      const agent = new Agent(el, { count, hold, isNew: isNew && copies === 0 });
      return () => agent.close();
    },
  };
};
