// The clicked element: its arithmetic, and where its value comes from or goes. Those elements are outlined on the map.

import { cellOf, flatAt } from "../../export/static/sheet.js";
import { button, element, prose } from "../../export/static/text.js";
import { plainNodes } from "./markup.js";

const FADING = 0.65; // of the cells that are not outlined
const OUTLINE_STROKES = [
  { color: "#fff", width: 5 },
  { color: "#1f2430", width: 2.5 },
];

export class SelectionView {
  // The `array`, `index` and `block` of the element, and the number of the `sentence` whose example it is; or null.
  selected = null;
  #cell = null;
  #sets = [];
  #outlined = null;

  constructor(root, runView, onChange) {
    Object.assign(this, { root, runView, onChange });
    root.querySelector(".clear").onclick = () => this.select(null);
    runView.map.overlay = (pen, cells, view) => this.#drawOutline(pen, cells, view);
  }

  // Selects a cell of the map on show, or with null nothing.
  select(cell, sentence = null) {
    const { cells } = this.runView.map;
    const index = cell && cells.indexAt(cell);
    const changesMap = Boolean(index || this.selected);
    this.selected = index && { array: cells.array.name, index, block: cells.array.block, sentence };
    this.#cell = index && cell;
    this.#sets = [];
    this.#outlined = null;
    this.root.hidden = !index;
    if (index) {
      this.#find(".element").textContent = cells.nameOf(index);
      this.say("Working it out\u2026");
    }
    if (changesMap) this.ringOn(cells);
    this.onChange();
  }

  // Rings the selected element, if these cells are of its array. The map is drawn again for that.
  ringOn(cells) {
    this.runView.map.ring(this.selected && cells?.array.name === this.selected.array ? this.#cell : null);
  }

  say(text) {
    this.#find(".summary").replaceChildren(...prose(text));
    for (const selector of [".flow", ".steps"]) this.#find(selector).replaceChildren();
  }

  showArithmetic({ summary, html }) {
    this.say(summary);
    this.#find(".steps").replaceChildren(...plainNodes(html));
  }

  showFlow({ summary, formula, sets }) {
    this.#sets = sets;
    const buttons = sets.map((set) => button(set.label, () => this.#turnTo(set)));
    for (const each of buttons) each.title = "Outline them on the map";
    const line = element("div", "row", element("span", "", ...prose(summary)), ...buttons);
    const equation = formula && element("code", "", `${this.#find(".element").textContent} = ${formula}`);
    this.#find(".flow").replaceChildren(line, equation || "");
    this.#outline(sets.find(({ array }) => array === this.selected.array) ?? null);
    this.ringOn(this.runView.map.cells);
  }

  #find(selector) {
    return this.root.querySelector(selector);
  }

  #outline(set) {
    this.#outlined = set;
    for (const [at, each] of this.#find(".flow").querySelectorAll("button").entries()) {
      each.ariaPressed = this.#sets[at] === set;
    }
  }

  // A second press goes back to the selected element's own array.
  #turnTo(set) {
    this.#outline(set === this.#outlined ? null : set);
    this.runView.setLook({ array: (this.#outlined ?? this.selected).array, show: null });
  }

  #drawOutline(pen, cells, view) {
    const set = this.#outlined;
    if (set?.array !== cells.array.name) return [];
    const { left, top, right, bottom } = view.area;
    const slack = OUTLINE_STROKES[0].width / 2;
    pen.save();
    pen.beginPath();
    pen.rect(left - slack, top - slack, right - left + 2 * slack, bottom - top + 2 * slack);
    pen.clip();
    const { inside, edges } = pathsOf(new Set(set.flats), cells.sheet, view);
    const { bounds } = cells.sheet;
    const corner = view.toPage({ x: bounds.left, y: bounds.top });
    inside.rect(corner.x, corner.y, bounds.width * view.scaleX, bounds.height * view.scaleY);
    Object.assign(pen, { globalCompositeOperation: "destination-out", globalAlpha: FADING });
    pen.fill(inside, "evenodd");
    Object.assign(pen, { globalCompositeOperation: "source-over", globalAlpha: 1 });
    for (const { color, width } of OUTLINE_STROKES) {
      Object.assign(pen, { strokeStyle: color, lineWidth: width, lineCap: "square" });
      pen.stroke(edges);
    }
    pen.restore();
    return [element("span", "key", element("span", "outline-key"), element("span", "", ...prose(set.meaning)))];
  }
}

// The cells of the elements with these C-order indices, and the edges between those and all other cells.
function pathsOf(flats, sheet, view) {
  const [inside, edges] = [new Path2D(), new Path2D()];
  const addSide = (from, to) => {
    const [start, end] = [view.toPage(from), view.toPage(to)];
    edges.moveTo(start.x, start.y);
    edges.lineTo(end.x, end.y);
  };
  for (const flat of flats) {
    const { x, y } = cellOf(sheet, flat);
    const corner = view.toPage({ x, y });
    inside.rect(corner.x, corner.y, view.scaleX, view.scaleY);
    for (const side of [0, 1]) {
      const beyond = 2 * side - 1;
      if (!flats.has(flatAt(sheet, x + beyond, y))) addSide({ x: x + side, y }, { x: x + side, y: y + 1 });
      if (!flats.has(flatAt(sheet, x, y + beyond))) addSide({ x, y: y + side }, { x: x + 1, y: y + side });
    }
  }
  return { inside, edges };
}
