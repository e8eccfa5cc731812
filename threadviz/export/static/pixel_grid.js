// Which cell each pixel of a picture shows: as in render/pixel_grid.py.
// What is known of each cell in view, or of each pixel, is a typed array that holds one row after another.

import { clamp, roundHalfEven } from "./numbers.js";

const SAMPLED_ROWS = 16; // of a picture, to judge how often its blocks change

// The cells of a sheet that are in `view`, in a picture with `ratio` pixels to the point.
export class PixelGrid {
  constructor(bounds, view, ratio) {
    const { area } = view;
    this.view = view;
    this.ratio = ratio;
    this.x = pixelAxis(view.left, view.scaleX, span(area.left, area.right), span(bounds.left, bounds.right), ratio);
    this.y = pixelAxis(view.top, view.scaleY, span(area.top, area.bottom), span(bounds.top, bounds.bottom), ratio);
    // In cells, and in the pixels that show them.
    this.columns = this.x.cells.length;
    this.rows = this.y.cells.length;
    this.width = this.x.which.length;
    this.height = this.y.which.length;
  }

  // The place on the sheet of the grid's `at`-th cell.
  cellAt(at) {
    return { x: this.x.cells[at % this.columns], y: this.y.cells[Math.floor(at / this.columns)] };
  }

  // For each pixel of the sheet, the colour of its cell.
  enlarged(colors) {
    const { x, y, columns, width, height } = this;
    const picture = new Uint8Array(width * height);
    for (let down = 0; down < height; down++) {
      const rowStart = y.which[down] * columns;
      for (let across = 0; across < width; across++)
        picture[down * width + across] = colors[rowStart + x.which[across]];
    }
    return picture;
  }
}

function span(start, stop) {
  return { start, stop };
}

// Along x or y. `area` spans the points that may show cells, and `sheet` the cells that there are.
// The result has the `cells` in view. Zoomed out, each stands for all up to the next, and the last for all up to `end`.
// For each pixel from the `first`, `which` is its place in `cells`.
function pixelAxis(origin, scale, area, sheet, ratio) {
  const sheetStart = roundHalfEven((sheet.start - origin) * scale * ratio);
  const sheetStop = roundHalfEven((sheet.stop - origin) * scale * ratio);
  const cutBefore = sheetStart < area.start * ratio;
  const cutAfter = sheetStop > area.stop * ratio;
  const first = Math.max(sheetStart, area.start * ratio);
  const stop = Math.min(sheetStop, area.stop * ratio);

  const cells = [];
  const which = [];
  for (let pixel = first; pixel < stop; pixel++) {
    const point = scale >= 1 ? (pixel + 0.5) / ratio : Math.floor(pixel / ratio);
    const place = origin + point / scale;
    const cell = clamp(Math.floor(place), sheet.start, sheet.stop - 1);
    if (cell !== cells.at(-1)) cells.push(cell);
    which.push(cells.length - 1);
  }
  if (cells.length && !cutBefore) cells[0] = sheet.start; // rounding must not lose the outermost cells
  const end = cutAfter ? Math.min(sheet.stop, Math.trunc(cells.at(-1) + Math.max(1, 1 / scale))) : sheet.stop;
  return { first, cells, which, end, cutBefore, cutAfter };
}

// Each cell's bits, given to its eight neighbours too. `beyond` are the bits outside the grid.
export function grown(bits, columns, beyond = 0) {
  const wide = new Uint8Array(bits.length);
  for (let at = 0; at < bits.length; at++) {
    const left = at % columns === 0 ? beyond : bits[at - 1];
    const right = (at + 1) % columns === 0 ? beyond : bits[at + 1];
    wide[at] = left | bits[at] | right;
  }
  const tall = new Uint8Array(bits.length);
  for (let at = 0; at < bits.length; at++) {
    const above = at < columns ? beyond : wide[at - columns];
    const below = at + columns >= bits.length ? beyond : wide[at + columns];
    tall[at] = above | wide[at] | below;
  }
  return tall;
}

// The places where the block changes, along a few evenly spread rows and columns. A negative number is no block.
export class BlockBorders {
  constructor(blocks, { columns, rows, view }) {
    const inRow = (row, column) => blocks[row * columns + column];
    const inColumn = (column, row) => blocks[row * columns + column];
    this.axes = [bordersAlong(inRow, rows, columns, view.scaleX), bordersAlong(inColumn, columns, rows, view.scaleY)];
  }

  // How many points it is, on average, from one group of blocks to the next, along the axis where that is shortest.
  spacing(groupOf = (block) => block) {
    const spacings = this.axes.map(({ points, borders }) => {
      const changes = borders.filter(({ before, after }) => groupOf(before) !== groupOf(after)).length;
      return changes ? points / changes : Number.POSITIVE_INFINITY;
    });
    return Math.min(...spacings);
  }
}

function bordersAlong(blockAt, lines, lineLength, scale) {
  const borders = [];
  let pairs = 0;
  for (let line = 0; line < lines; line += Math.max(1, Math.floor(lines / SAMPLED_ROWS))) {
    for (let place = 1; place < lineLength; place++) {
      const before = blockAt(line, place - 1);
      const after = blockAt(line, place);
      if (before < 0 || after < 0) continue;
      pairs++;
      if (before !== after) borders.push({ before, after });
    }
  }
  return { pairs, points: pairs * Math.max(scale, 1), borders };
}
