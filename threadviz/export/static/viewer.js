// One export: its sliders, its verdict, and the controls of its map.
// `data` is what export/payload.py made, and every word that is shown comes from it or from fragment.html.

import { ArrayCells } from "./cells.js";
import { MapView } from "./map.js";
import { inflated } from "./planes.js";
import { listingElements } from "./source.js";
import { button, element, prose } from "./text.js";

const SYMBOLS = { error: "\u2715", warning: "!", note: "i", ok: "\u2713" };

// A map gets the page's whole width if it has more columns than this, and is so many times as wide as it is high.
const MOST_NARROW_COLUMNS = 7;
const WIDE_ASPECT = 3;

// Starts the viewer of one export. A shadow root keeps its style and its names to itself.
export async function mount(host) {
  const template = host.querySelector("template");
  if (host.shadowRoot || !template) return;
  const alone = host.parentElement === document.body && document.body.children.length === 1;
  if (alone && document.querySelector("head > meta[name=generator][content=threadviz]")) followTheme();
  const root = host.attachShadow({ mode: "open" });
  const content = template.content.cloneNode(true);
  const [failure] = takeOut(content, ".failure");
  const [packedData, ...planes] = takeOut(content, "data").map(({ value }) => value);
  try {
    const data = await inflated(packedData).json();
    root.append(element("style", "", data.style), content);
    await new Viewer(root, data, planes, { ownsWheel: alone && window.top === window }).showLaunch();
  } catch (error) {
    failure.append(error.message);
    root.replaceChildren(element("slot", ""), failure);
    throw error;
  }
}

// A page of our own is light or dark as its address says, or else as the system is.
function followTheme() {
  const theme = new URLSearchParams(location.search).get("theme");
  document.documentElement.style.colorScheme = theme === "light" || theme === "dark" ? theme : "light dark";
}

// Removes some elements, and returns them.
function takeOut(parent, selector) {
  const found = [...parent.querySelectorAll(selector)];
  for (const child of found) child.remove();
  return found;
}

class Viewer {
  #run = null;
  #requests = 0;
  #laidOutFor = null;

  constructor(root, data, planes, { ownsWheel }) {
    this.root = root;
    this.data = data;
    this.planes = planes;
    this.look = { ...data.look };
    this.sliderPlaces = data.sliders.map(({ start }) => start);
    this.map = new MapView(this.#find(".map"), { ownsWheel });
    this.#find(".name").append(...prose(data.name ?? ""));
    for (const [number, slider] of data.sliders.entries()) this.#addSlider(slider, number);
    this.#find(".array").onchange = ({ target }) => this.#setLook({ array: target.value, show: null });
    this.#find(".color").onchange = ({ target }) => this.#setLook({ color: target.value });
    fillSwitch(this.#find(".show"), data.shows, (at) => this.#setLook({ show: data.shows[at] }));
  }

  // Shows the launch that the sliders stand at. The last slider varies fastest.
  showLaunch() {
    const { sliders, launches } = this.data;
    const number = sliders.reduce((before, { values }, at) => before * values.length + this.sliderPlaces[at], 0);
    const run = launches[number];
    this.#run = run;
    pressSwitch(this.#find(".variants"), this.sliderPlaces[0]);
    this.#find(".story").replaceChildren(...prose(run.story));
    this.#find(".backend").textContent = run.ranOn ?? "";
    this.#find(".launch-line code").textContent = run.code ?? "";
    this.#find(".sum").textContent = run.sum;
    this.#find(".output").hidden = !run.output;
    this.#find(".output pre").textContent = run.output ?? "";
    this.#find(".verdict").replaceChildren(...run.sentences.map((sentence) => this.#findingElement(sentence)));
    this.#showSource(null);
    return this.#setLook({});
  }

  #find(selector) {
    return this.root.querySelector(selector);
  }

  #addSlider(slider, number) {
    const slideTo = (place) => {
      this.sliderPlaces[number] = place;
      this.showLaunch();
    };
    if (slider.group === "variant") fillSwitch(this.#find(".variants"), slider.values, slideTo);
    else this.#find(".sliders").append(sliderElement(slider, slideTo));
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
    source.replaceChildren(...listingElements(this.data, this.#run, chosen));
    const marked = source.querySelector(".chosen") ?? source.querySelector(".error, .warning");
    if (marked) source.scrollTop = marked.offsetTop - source.clientHeight / 2;
  }

  async #showExample(sentence) {
    for (const [at, row] of [...this.#find(".verdict").children].entries()) {
      row.classList.toggle("chosen", this.#run.sentences[at] === sentence);
    }
    this.#showSource(sentence);
    if (!sentence.array) return;
    const shown = await this.#setLook({ array: sentence.array, show: null });
    if (shown && sentence.cell) this.map.goTo(sentence.cell);
  }

  // Returns whether the map is as asked: a later request may have overtaken this one.
  async #setLook(changes) {
    Object.assign(this.look, changes);
    this.#requests++;
    const request = this.#requests;
    const run = this.#run;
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
    if (request !== this.#requests) return false;
    this.#layOut(cells);
    this.map.show(cells);
    return true;
  }

  #showControls(array, show, color) {
    const arrays = this.#run.arrays.map(({ name, menuName }) => [name, menuName]);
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
function messageElement({ tone, message, hint, continues }) {
  const [first, ...quoted] = message.split("\n");
  const symbol = element("span", "symbol", SYMBOLS[tone]);
  symbol.setAttribute("role", "img");
  symbol.setAttribute("aria-label", tone);
  const body = element("div", "", ...prose(first), " ", element("span", "hint muted", ...prose(hint ?? "")));
  if (quoted.length) body.append(element("pre", "", quoted.join("\n")));
  return element("div", `message ${tone}${continues ? " continues muted" : ""}`, symbol, body);
}

function sliderElement({ name, values, start }, slideTo) {
  const input = Object.assign(element("input", ""), { type: "range", min: 0, max: values.length - 1, value: start });
  input.setAttribute("aria-label", name);
  const output = element("output", "");
  output.style.minWidth = `${Math.max(...values.map((value) => value.length))}ch`;

  function showValue() {
    output.textContent = values[input.value];
    input.setAttribute("aria-valuetext", values[input.value]);
  }

  input.oninput = () => {
    showValue();
    slideTo(Number(input.value));
  };
  showValue();
  return element("label", "", element("span", "", name), input, output);
}

// `choices` are pairs of a key and its label.
function fillMenu(select, choices, chosen) {
  select.replaceChildren(...choices.map(([key, label]) => new Option(label, key, false, key === chosen)));
}

function fillSwitch(box, labels, choose) {
  box.replaceChildren(...labels.map((label, at) => button(label, () => choose(at))));
}

function pressSwitch(box, chosen) {
  for (const [at, choice] of [...box.children].entries()) choice.setAttribute("aria-pressed", at === chosen);
}
