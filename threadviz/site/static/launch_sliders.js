// A row of sliders each for the sizes, the grid and the block. Axes that are not in use are folded away.

import { element } from "../../export/static/text.js";

const LEVELS = ["grid", "block"];
const AXIS_NAMES = ["x", "y", "z"];

// A slider and a box that hold one number. The box takes any number, so that an impossible one can be tried.
class NumberSlider {
  #steps = null;
  #dragged = null; // the value to which the slider itself was last moved

  constructor(label, name, onMove) {
    this.range = Object.assign(element("input", ""), { type: "range", ariaLabel: name });
    this.box = Object.assign(element("input", ""), { type: "number", ariaLabel: `${name}, as a number` });
    this.root = element("div", "number-slider", element("span", "muted", label), this.range, this.box);
    this.range.oninput = () => {
      this.#setValue(this.#steps?.[this.range.value] ?? this.range.valueAsNumber);
      this.#dragged = this.value;
      onMove(this.value);
    };
    this.box.onchange = () => {
      const isNumber = Number.isFinite(this.box.valueAsNumber);
      this.#setValue(isNumber ? this.box.valueAsNumber : this.value);
      if (isNumber) onMove(this.value);
    };
  }

  // A slider that is in hand keeps its ends, or its handle would jump under the pointer.
  update({ value, low, high, steps }) {
    if (value === this.#dragged) return;
    this.#dragged = null;
    const nearest = Math.round(value);
    this.#steps = steps && [...new Set([...steps, nearest])].sort((one, other) => one - other);
    this.range.min = steps ? 0 : low;
    this.range.max = steps ? this.#steps.length - 1 : Math.max(high, nearest);
    this.range.value = steps ? this.#steps.indexOf(nearest) : nearest;
    this.#setValue(value);
  }

  release() {
    this.#dragged = null;
  }

  #setValue(value) {
    this.value = value;
    this.box.value = value;
    this.range.ariaValueText = String(value);
  }
}

export class LaunchSliders {
  #sizes = new Map();
  #axesInUse = 1; // which never falls for one kernel, or a drag would fold its own slider away
  #isUnfolded = false;

  // `onSize` is given a size's slider as the worker describes it, and a value. `onLaunch` is given a level and its sides.
  constructor(root, { onSize, onLaunch }) {
    this.root = root;
    this.onSize = onSize;
    this.axes = {};
    for (const level of LEVELS) {
      const sides = () => this.axes[level].map(({ value }) => value);
      const moved = () => onLaunch(level, sides());
      this.axes[level] = AXIS_NAMES.map((axis) => new NumberSlider(axis, `${level} ${axis}`, moved));
      root.querySelector(`.${level}-row > div`).append(...this.axes[level].map((slider) => slider.root));
    }
    root.querySelector(".unfold").onclick = () => {
      this.#isUnfolded = !this.#isUnfolded;
      this.#showAxes();
    };
  }

  // Begins afresh, for another kernel.
  forget() {
    for (const slider of [...this.#sizes.values(), ...Object.values(this.axes).flat()]) slider.release();
    this.#axesInUse = 1;
  }

  show(sliders) {
    const names = sliders.sizes.map(({ name }) => name);
    if (String(names) !== String([...this.#sizes.keys()])) this.#makeSizes(names);
    this.described = sliders.sizes;
    for (const size of sliders.sizes) this.#sizes.get(size.name).update(size);
    for (const level of LEVELS) {
      for (const [axis, slider] of this.axes[level].entries()) slider.update(sliders[level][axis]);
    }
    this.#axesInUse = Math.max(this.#axesInUse, sliders.axes, this.#isUnfolded ? 1 : this.#axesLaunched());
    this.#showAxes();
  }

  #makeSizes(names) {
    const made = names.map((name, at) => {
      const moved = (value) => this.onSize(this.described[at], value);
      return [name, new NumberSlider(name, name, moved)];
    });
    this.#sizes = new Map(made);
    this.root.querySelector(".sizes-row").hidden = !names.length;
    this.root.querySelector(".sizes-row > div").replaceChildren(...made.map(([, slider]) => slider.root));
  }

  #axesLaunched() {
    return 1 + Math.max(0, ...LEVELS.map((level) => this.axes[level].findLastIndex(({ value }) => value !== 1)));
  }

  #showAxes() {
    const needed = Math.max(this.#axesInUse, this.#axesLaunched());
    for (const level of LEVELS) {
      for (const [axis, slider] of this.axes[level].entries()) slider.root.hidden = !this.#isUnfolded && axis >= needed;
    }
    const unfold = this.root.querySelector(".unfold");
    const unused = AXIS_NAMES.slice(needed).join(" ");
    unfold.textContent = `${this.#isUnfolded ? "\u2212" : "+"} ${unused}`;
    unfold.hidden = !unused;
  }
}
