// The plain window that a marked cell has for its text: as in render/windows.py. Lengths are in points.
// A pane is a rectangle of the page in one colour: `left`, `top`, `width`, `height` and `color`.

import { GAP } from "./labels.js";
import { clamp } from "./numbers.js";

export const LINE = 1;

const THINNEST_FRAME = 2;
const FRAMES_AROUND_TEXT = 5;

// How thick the frame is that takes this share of a cell's side, at each end.
export function frameWidth(side, framesToASide) {
  return Math.max(Math.floor(side / framesToASide), THINNEST_FRAME);
}

// The window of a cell whose frame is so thick along x and y.
export function windowOf(view, cell, [beside, above], color) {
  const { x, y } = view.toPage(cell);
  const width = view.scaleX - GAP - 2 * beside;
  const height = view.scaleY - GAP - 2 * above;
  return { left: x + GAP + beside, top: y + GAP + above, width, height, color };
}

// A pane to lie under another, and show as a line around it.
export function surround({ left, top, width, height }, color) {
  return { left: left - LINE, top: top - LINE, width: width + 2 * LINE, height: height + 2 * LINE, color };
}

// The pane with the same middle, and at least this size.
function widened({ left, top, width, height, color }, leastWidth, leastHeight) {
  const moreX = Math.max(leastWidth - width, 0);
  const moreY = Math.max(leastHeight - height, 0);
  return { left: left - moreX / 2, top: top - moreY / 2, width: width + moreX, height: height + moreY, color };
}

// The colour that a text would stand on in each cell. `patterns` has the bit of each cell's top style.
export function windowColors(colors, styles, patterns) {
  return colors.map((color, at) => {
    const style = patterns[at] < 0 ? null : styles[patterns[at]];
    return style?.body === "solid" ? style.ink : color;
  });
}

// The panes behind the labels of the marked cells.
export function textWindows(labels, grounds, styles, patterns, grid) {
  const panes = [];
  const frame = [grid.view.scaleX, grid.view.scaleY].map((side) => frameWidth(side, FRAMES_AROUND_TEXT));
  for (const [at, width] of labels.widths.entries()) {
    if (!width || patterns[at] < 0) continue;
    const { body, line } = styles[patterns[at]];
    const least = windowOf(grid.view, grid.cellAt(at), frame, grounds[at]);
    const pane = widened(least, body === "solid" ? width : width + 2 * LINE, labels.height);
    if (body === "solid") panes.push(surround(pane, line));
    panes.push(pane);
  }
  return panes;
}

// Paints panes on the `picture` of the sheet, each over those before it.
export function drawPanes(picture, panes, { x, y, ratio, width, height }) {
  const columnAt = (edge) => clamp(Math.ceil(edge * ratio - 0.5) - x.first, 0, width);
  const rowAt = (edge) => clamp(Math.ceil(edge * ratio - 0.5) - y.first, 0, height);
  for (const pane of panes) {
    for (let row = rowAt(pane.top); row < rowAt(pane.top + pane.height); row++) {
      picture.fill(pane.color, row * width + columnAt(pane.left), row * width + columnAt(pane.left + pane.width));
    }
  }
}
