// An exercise's target, and the inputs that it gives, beside the map of the run.

import { ArrayCells } from "../../export/static/cells.js";
import { fillSwitch, pressSwitch } from "../../export/static/controls.js";
import { MapView } from "../../export/static/map.js";
import { unpack } from "../../export/static/planes.js";

const ONE = { x: 1, y: 1, z: 1 };
const STACKED_ASPECT = 3; // a map that is so many times as wide as it is high is larger above the other than beside it

// Values that no thread has touched.
class GivenCells extends ArrayCells {
  static async of(data, planes, given) {
    const { values } = await unpack(planes, { values: given.values });
    const { sheet, axisTitles } = given;
    const untouched = { threads: new Int32Array(sheet.size).fill(-1), counts: new Uint32Array(sheet.size) };
    const array = { ...given, unsure: 0, writes: { sheet, axisTitles, touched: 0, remarks: [], styles: [] } };
    const records = { values, marks: new Uint8Array(sheet.size), writes: untouched, reads: untouched };
    return new GivenCells(data, { run: { grid: ONE, block: ONE }, array, show: "writes", color: "value" }, records);
  }

  describe(cell) {
    return super.describe(cell).slice(0, 1);
  }
}

export class GivenMaps {
  #answer = null;
  #maps = []; // the target first
  #chosen = 0;
  #requests = 0;

  // `box` holds the map, and `buttons` the switch between several.
  constructor(box, buttons, mapOptions) {
    Object.assign(this, { box, buttons });
    this.map = new MapView(box.querySelector(".map"), mapOptions);
  }

  // Takes the maps of one of the worker's answers. `draw` shows one.
  take(answer) {
    const maps = answer.given.filter(({ values }) => values?.type).reverse();
    const titles = (each) => each.map(({ title }) => title.replaceAll("`", ""));
    if (String(titles(maps)) !== String(titles(this.#maps))) {
      this.#chosen = 0;
      fillSwitch(this.buttons, maps.length > 1 ? titles(maps) : [], (at) => {
        this.#chosen = at;
        this.draw(null);
      });
    }
    this.#answer = answer;
    this.#maps = maps;
    this.box.hidden = !maps.length;
  }

  // Whether the target has so many rows that it is better beside the run's map than above it.
  get isTall() {
    const { width, height } = this.#maps[0]?.sheet.bounds ?? {};
    return width <= STACKED_ASPECT * height;
  }

  // `beside` are the cells of the run's map, if those are about to be drawn. A result gets its target's colours.
  async draw(beside) {
    this.#requests++;
    const request = this.#requests;
    const { data, planes } = this.#answer;
    const cells = await Promise.all(this.#maps.map((given) => GivenCells.of(data, planes, given)));
    if (!cells.length || request !== this.#requests) return;
    if (beside?.color === "value" && beside.array.isCompared) beside.takeScaleOf(cells[0]);
    pressSwitch(this.buttons, this.#chosen);
    this.map.show(cells[this.#chosen]);
  }
}
