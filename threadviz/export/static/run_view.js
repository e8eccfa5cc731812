// One launch: its verdict, its source, and its map with the controls of that. Saved pages and live ones share it.

import { ArrayCells } from "./cells.js";
import { fillMenu, fillSwitch, pressSwitch } from "./controls.js";
import { MapView } from "./map.js";
import { listingElements } from "./source.js";
import { button, element, prose } from "./text.js";

const SYMBOLS = { error: "\u2715", warning: "!", note: "i", ok: "\u2713" };

// A map gets the page's whole width if it has more columns than this, and is so many times as wide as it is high.
const MOST_NARROW_COLUMNS = 7;
const WIDE_ASPECT = 3;

export class RunView {
  #requests = 0;
  #laidOutFor = null;
  // Is given the cells that are about to be drawn, and may return a promise to wait for.
  beforeDrawing = () => {};
  // Is given a sentence whose example has been turned to.
  onExample = () => {};

  // `look` has the `array`, the `color` and the `show` to begin with. `mapOptions` are those of a MapView.
  constructor(root, look, mapOptions) {
    this.root = root;
    this.look = { ...look };
    this.map = new MapView(this.#find(".map"), mapOptions);
    this.#find(".array").onchange = ({ target }) => this.setLook({ array: target.value, show: null });
    this.#find(".color").onchange = ({ target }) => this.setLook({ color: target.value });
  }

  // A run whose `sentences` are null has no verdict yet, and leaves the last one where it is.
  show(data, planes, run) {
    if (!this.data) fillSwitch(this.#find(".show"), data.shows, (at) => this.setLook({ show: data.shows[at] }));
    Object.assign(this, { data, planes, run });
    this.#find(".story").replaceChildren(...prose(run.story));
    this.#find(".backend").textContent = run.ranOn ?? "";
    this.#find(".launch-line code").textContent = run.code ?? "";
    this.#find(".sum").textContent = run.sum;
    this.#find(".output").hidden = !run.output;
    this.#find(".output pre").textContent = run.output ?? "";
    if (run.sentences) {
      this.#find(".verdict").replaceChildren(...run.sentences.map((sentence) => this.#findingElement(sentence)));
      this.#showSource(null);
    }
    return this.setLook({});
  }

  // Returns whether the map is as asked: a later request may have overtaken this one.
  async setLook(changes) {
    Object.assign(this.look, changes);
    this.#requests++;
    const request = this.#requests;
    const { run } = this;
    const named = (wanted) => run.arrays.find(({ name }) => name === wanted);
    const array = named(this.look.array) ?? named(run.array);
    this.#find(".view").hidden = !array;
    if (!array) {
      this.map.showNone(run.noMap);
      return true;
    }
    this.look.array ??= array.name;
    const show = this.look.show ?? array.show;
    const color = canColor(array, this.look.color) ? this.look.color : "block";
    this.#showControls(array, show, color);

    const cells = await ArrayCells.load(this.data, this.planes, { run, array, show, color });
    await this.beforeDrawing(cells);
    if (request !== this.#requests) return false;
    this.#layOut(cells);
    this.map.show(cells);
    return true;
  }

  #find(selector) {
    return this.root.querySelector(selector);
  }

  #findingElement(sentence) {
    const finding = element("div", "finding", messageElement(sentence));
    if (sentence.array || sentence.line) {
      finding.append(button(this.data.phrases.SHOW_EXAMPLE, () => this.#showExample(sentence)));
    }
    return finding;
  }

  #showSource(chosen) {
    const source = this.#find(".source");
    source.replaceChildren(...listingElements(this.data, this.run, chosen));
    const marked = source.querySelector(".chosen") ?? source.querySelector(".error, .warning");
    if (marked) source.scrollTop = marked.offsetTop - source.clientHeight / 2;
  }

  async #showExample(sentence) {
    for (const [at, row] of [...this.#find(".verdict").children].entries()) {
      row.classList.toggle("chosen", this.run.sentences[at] === sentence);
    }
    this.#showSource(sentence);
    if (sentence.array && !(await this.setLook({ array: sentence.array, show: sentence.show }))) return;
    if (sentence.cell) this.map.goTo(sentence.cell);
    this.onExample(sentence);
  }

  #showControls(array, show, color) {
    const arrays = this.run.arrays.map(({ name, menuName }) => [name, menuName]);
    const colorings = Object.entries(this.data.colorings[show]).filter(([key]) => canColor(array, key));
    fillMenu(this.#find(".array"), arrays, array.name);
    fillMenu(this.#find(".color"), colorings, color);
    pressSwitch(this.#find(".show"), this.data.shows.indexOf(show));
  }

  // Once for each array, and not at each move of a slider, or the page would jump.
  #layOut({ array, sheet }) {
    if (this.#laidOutFor === array.name) return;
    this.#laidOutFor = array.name;
    const { width, height } = sheet.bounds;
    this.#find(".map").classList.toggle("wide", width > Math.max(MOST_NARROW_COLUMNS, WIDE_ASPECT * height));
  }
}

// Values that were left out, or that came as texts, give no colours.
function canColor(array, color) {
  return color !== "value" || Boolean(array.values?.type);
}

// What follows a message's first line is quoted as it is.
export function messageElement({ tone, message, hint, continues }) {
  const [first, ...quoted] = message.split("\n");
  const symbol = element("span", "symbol", SYMBOLS[tone]);
  symbol.setAttribute("role", "img");
  symbol.setAttribute("aria-label", tone);
  const body = element("div", "", ...prose(first), " ", element("span", "hint muted", ...prose(hint ?? "")));
  if (quoted.length) body.append(element("pre", "", quoted.join("\n")));
  return element("div", `message ${tone}${continues ? " continues muted" : ""}`, symbol, body);
}
