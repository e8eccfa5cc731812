// One export: its sliders, and the launch that they stand at.
// `data` is what export/payload.py made, and every word that is shown comes from it or from fragment.html.

import { fillSwitch, followTheme, pressSwitch } from "./controls.js";
import { inflated } from "./planes.js";
import { RunView } from "./run_view.js";
import { element, prose } from "./text.js";

const PHONE_WIDTH = 600; // as in viewer.css
const TALLEST_PHONE_MAP = 360; // which leaves a phone's screen room for the sliders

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
    if (alone && window.parent !== window) reportHeight();
    root.append(element("style", "", data.style), content);
    await new Viewer(root, data, planes, { ownsWheel: alone && window.top === window }).showLaunch();
  } catch (error) {
    failure.append(error.message);
    root.replaceChildren(element("slot", ""), failure);
    throw error;
  }
}

// Tells the page around an iframe how high this one is, so that a script there can make the frame fit.
function reportHeight() {
  const page = document.documentElement;
  const report = () => parent.postMessage({ threadvizHeight: Math.ceil(page.getBoundingClientRect().height) }, "*");
  new ResizeObserver(report).observe(page);
}

// Removes some elements, and returns them.
function takeOut(parent, selector) {
  const found = [...parent.querySelectorAll(selector)];
  for (const child of found) child.remove();
  return found;
}

class Viewer {
  constructor(root, data, planes, mapOptions) {
    this.root = root;
    this.data = data;
    this.planes = planes;
    this.sliderPlaces = data.sliders.map(({ start }) => start);
    this.inputs = []; // by the numbers of their sliders
    const tallest = () => (root.host.clientWidth <= PHONE_WIDTH ? TALLEST_PHONE_MAP : undefined);
    this.view = new RunView(root, data.look, { ...mapOptions, tallest });
    root.querySelector(".name").append(...prose(data.name ?? ""));
    for (const [number, slider] of data.sliders.entries()) this.#addSlider(slider, number);
  }

  // Shows the launch that the sliders stand at. The last slider varies fastest.
  showLaunch() {
    const { sliders, launches } = this.data;
    const number = sliders.reduce((before, { values }, at) => before * values.length + this.sliderPlaces[at], 0);
    pressSwitch(this.root.querySelector(".variants"), this.sliderPlaces[0]);
    this.#showProgram(launches[number]);
    return this.view.show(this.data, this.planes, launches[number]);
  }

  #showProgram({ caveat, program }) {
    const find = (selector) => this.root.querySelector(selector);
    find(".caveat").replaceChildren(...prose(caveat));
    find(".program").hidden = !program;
    if (!program) return;
    find(".steps").replaceChildren(...program.steps.map(stepElement));
    find(".printed").hidden = !program.output;
    find(".printed pre").textContent = program.output;
  }

  // As in the explorer, another variant starts from its own grid and block, since those may be what it fixes.
  #followRules() {
    for (const [number, { auto }] of this.data.sliders.entries()) {
      if (auto === null) continue;
      this.sliderPlaces[number] = auto;
      this.inputs[number].moveTo(auto);
    }
  }

  #addSlider(slider, number) {
    const slideTo = (place) => {
      if (slider.group === "variant" && place !== this.sliderPlaces[number]) this.#followRules();
      this.sliderPlaces[number] = place;
      this.showLaunch();
    };
    if (slider.group === "variant") {
      fillSwitch(this.root.querySelector(".variants"), slider.values, slideTo);
    } else {
      this.inputs[number] = sliderControl(slider, slideTo);
      this.root.querySelector(".sliders").append(this.inputs[number].label);
    }
  }
}

function stepElement({ place, title, detail, severity }) {
  const parts = [element("span", "muted", place), element("span", "", ...prose(title))];
  return element("div", `step ${severity ?? ""}`, ...parts, element("span", "muted", ...prose(detail)));
}

// A slider's `label`, which holds all of it, and a function that moves it without telling anyone.
function sliderControl({ name, values, start }, slideTo) {
  const input = Object.assign(element("input", ""), { type: "range", min: 0, max: values.length - 1, value: start });
  input.setAttribute("aria-label", name);
  const output = element("output", "");
  output.style.minWidth = `${Math.max(...values.map((value) => value.length))}ch`;

  function moveTo(place) {
    input.value = place;
    output.textContent = values[input.value];
    input.setAttribute("aria-valuetext", values[input.value]);
  }

  input.oninput = () => {
    moveTo(input.value);
    slideTo(Number(input.value));
  };
  moveTo(start);
  return { label: element("label", "", element("span", "", name), input, output), moveTo };
}
