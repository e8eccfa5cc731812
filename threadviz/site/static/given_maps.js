// An exercise's target, and the inputs that it gives, beside the map of the run.

import { ArrayCells } from "../../export/static/cells.js";
import { fillSwitch, pressSwitch } from "../../export/static/controls.js";
import { MapView } from "../../export/static/map.js";
import { unpack } from "../../export/static/planes.js";

const ONE = { x: 1, y: 1, z: 1 };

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
  #beside = null;
  #requests = 0;

  constructor(root, mapOptions) {
    this.root = root;
    this.map = new MapView(root.querySelector(".map"), mapOptions);
  }

  // Takes the maps of one of the worker's answers. `draw` shows one.
  take(answer) {
    const maps = answer.given.filter(({ values }) => values?.type).reverse();
    const titles = (each) => each.map(({ title }) => title.replaceAll("`", ""));
    if (String(titles(maps)) !== String(titles(this.#maps))) {
      this.#chosen = 0;
      fillSwitch(this.root.querySelector(".switch"), maps.length > 1 ? titles(maps) : [], (at) => {
        this.#chosen = at;
        this.draw(this.#beside);
      });
    }
    this.#answer = answer;
    this.#maps = maps;
    this.root.hidden = !maps.length;
  }

  // `beside` are the cells of the run's map, if it has one. The target and its result get one colour scale.
  async draw(beside) {
    this.#beside = beside;
    this.#requests++;
    const request = this.#requests;
    const given = this.#maps[this.#chosen];
    if (!given) return;
    const cells = await GivenCells.of(this.#answer.data, this.#answer.planes, given);
    if (request !== this.#requests) return;
    if (!this.#chosen && beside?.color === "value" && beside.array.stored) cells.shareScale(beside);
    pressSwitch(this.root.querySelector(".switch"), this.#chosen);
    this.map.show(cells);
  }
}
