// One export: its sliders, and the launch that they stand at.
// `data` is what export/payload.py made, and every word that is shown comes from it or from fragment.html.

import { fillSwitch, followTheme, pressSwitch } from "./controls.js";
import { inflated } from "./planes.js";
import { RunView } from "./run_view.js";
import { element, prose } from "./text.js";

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
    this.view = new RunView(root, data.look, mapOptions);
    root.querySelector(".name").append(...prose(data.name ?? ""));
    for (const [number, slider] of data.sliders.entries()) this.#addSlider(slider, number);
  }

  // Shows the launch that the sliders stand at. The last slider varies fastest.
  showLaunch() {
    const { sliders, launches } = this.data;
    const number = sliders.reduce((before, { values }, at) => before * values.length + this.sliderPlaces[at], 0);
    pressSwitch(this.root.querySelector(".variants"), this.sliderPlaces[0]);
    return this.view.show(this.data, this.planes, launches[number]);
  }

  #addSlider(slider, number) {
    const slideTo = (place) => {
      this.sliderPlaces[number] = place;
      this.showLaunch();
    };
    if (slider.group === "variant") fillSwitch(this.root.querySelector(".variants"), slider.values, slideTo);
    else this.root.querySelector(".sliders").append(sliderElement(slider, slideTo));
  }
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
