// Shows the worker's answers: the launch in the viewer that saved pages have, and around it what only a live page has.

import { messageElement, RunView } from "../../export/static/run_view.js";
import { prose } from "../../export/static/text.js";
import { GivenMaps } from "./given_maps.js";

const LOWEST_MAP = 110;
const FLOWING_MAP = 340; // where the page is one column, and as long as it needs to be
const LEGEND_ROOM = 62; // for three lines

// The height that a map's picture may have. It does not depend on the legend, which changes with the picture.
function roomIn(map) {
  if (!getComputedStyle(map).getPropertyValue("--fills-its-box")) return FLOWING_MAP;
  return Math.max(Math.floor(map.clientHeight - map.firstElementChild.offsetHeight - LEGEND_ROOM), LOWEST_MAP);
}

export class PageScreen {
  #told = new Map();
  // The last answer that was shown.
  answer = null;
  // Is given the cells of the run's map, once they are drawn.
  onDrawn = () => {};

  constructor(root) {
    this.root = root;
    const optionsFor = (box) => ({ ownsWheel: false, tallest: () => roomIn(box.querySelector(".map")) });
    this.view = new RunView(root, {}, optionsFor(this.#find(".ran")));
    this.given = new GivenMaps(this.#find(".given"), this.#find(".given-switch"), optionsFor(this.#find(".given")));
    this.view.beforeDrawing = async (cells) => {
      await this.given.draw(cells);
      requestAnimationFrame(() => this.onDrawn(this.view.map.cells));
    };
  }

  // Has the next run's own choice of array shown.
  forgetLook(changes = {}) {
    Object.assign(this.view.look, { array: null, show: null }, changes);
  }

  show(answer) {
    this.answer = answer;
    const [run] = answer.data.launches;
    this.given.take(answer);
    this.#find(".pair").classList.toggle("abreast", this.given.isTall);
    if (!run.arrays.length) this.given.draw(null);
    this.#find(".remark").replaceChildren(...prose(answer.editor.remark));
    return this.view.show(answer.data, answer.planes, { ...run, ranOn: "" });
  }

  // Shows a sentence in place of the verdict, and no map.
  showInstead(sentence, noMap, { keepsStory }) {
    const { data, planes } = this.answer;
    const [{ story, listings }] = data.launches;
    const run = { story: keepsStory ? story : "", listings, sentences: [sentence], sum: "", noMap, arrays: [] };
    this.view.show(data, planes, run);
    this.given.draw(null);
  }

  // A sentence, or null, in the box of this class. One that is there already is not read out again.
  tell(selector, sentence) {
    const told = JSON.stringify(sentence);
    if (this.#told.get(selector) === told) return;
    this.#told.set(selector, told);
    this.#find(selector).replaceChildren(...(sentence ? [messageElement(sentence)] : []));
  }

  // Marks the map and the verdict as those of an earlier launch, or not.
  markStale({ map, verdict }) {
    this.#find(".maps").classList.toggle("stale", map);
    this.#find(".verdict").classList.toggle("stale", verdict);
    this.#find(".verdict").inert = verdict;
  }

  // Says what the engine is doing. `isSaved` is whether the launch on show ran when the site was made.
  showStatus({ state, progress }, { isSaved, isBusy }) {
    const percent = `${Math.round(100 * progress)}%`;
    const words = {
      loading: `Loading Python: ${percent}`,
      starting: "Starting Python\u2026",
      ready: isBusy && progress ? `Running: ${percent}` : "Live in your browser",
      failed: "Not live",
    };
    const isSavedForGood = isSaved && state === "ready" && !isBusy;
    const status = this.#find(".status");
    status.dataset.state = state;
    status.querySelector("span").textContent = isSavedForGood
      ? "Saved result"
      : `${isSaved && state !== "ready" ? "Saved result. " : ""}${words[state]}`;
    const bar = status.querySelector("progress");
    bar.hidden = state === "failed" || (state === "ready" && !progress);
    if (progress === null) bar.removeAttribute("value");
    else bar.value = progress;
    this.#find(".stop").classList.toggle("wanted", isBusy);
    this.root.ariaBusy = isBusy;
  }

  #find(selector) {
    return this.root.querySelector(selector);
  }
}
