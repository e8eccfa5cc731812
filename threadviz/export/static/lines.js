// The lines of a picture, each a point wide: as in render/lines.py.

import { BlockBorders } from "./pixel_grid.js";
import { SMALL_CELL } from "./viewport.js";

const SPACED_CELL = 7; // points; in smaller cells the gaps would wash the colours out
const OUTLINED_BLOCK = 10; // points; around smaller blocks the lines would be all that one sees

// The first `count` pixels of each cell but the first, along one axis.
function firstPixels({ which }, count) {
  return [...which.keys()].filter((pixel) => pixel >= count && which[pixel] !== which[pixel - count]);
}

// Parts the cells from each other, where they are large enough.
export function drawGaps(picture, palette, { x, y, view, ratio, width, height }) {
  if (view.scale < SPACED_CELL) return;
  for (const across of firstPixels(x, ratio)) {
    for (let down = 0; down < height; down++) picture[down * width + across] = palette.clear;
  }
  for (const down of firstPixels(y, ratio)) picture.fill(palette.clear, down * width, (down + 1) * width);
}

// Draws lines between the cells of different blocks, where those are large enough. Returns whether there were any.
export function drawBlockLines(picture, palette, { blocks, colors }, grid) {
  const { x, y, view, ratio, columns, width, height } = grid;
  if (view.scale < SMALL_CELL || new BlockBorders(blocks, grid).spacing() < OUTLINED_BLOCK) return false;
  const cellOf = (across, down) => y.which[down] * columns + x.which[across];
  let drawn = false;

  function drawIfParted(across, down, neighbour) {
    const at = cellOf(across, down);
    if (blocks[at] === blocks[neighbour] || blocks[at] < 0 || blocks[neighbour] < 0) return;
    // A dark page shows through a clear cell.
    picture[down * width + across] = palette.isClear[colors[at]] ? palette.edge : palette.outline;
    drawn = true;
  }

  for (const across of firstPixels(x, ratio)) {
    for (let down = 0; down < height; down++) drawIfParted(across, down, cellOf(across - ratio, down));
  }
  for (const down of firstPixels(y, ratio)) {
    for (let across = 0; across < width; across++) drawIfParted(across, down, cellOf(across, down - ratio));
  }
  return drawn;
}

// Draws a line around the array, on the `pixels` of the whole viewport. `flats` has -1 for the cells outside it.
export function drawArrayEdge(pixels, palette, flats, grid) {
  const { x, y, ratio, columns } = grid;
  const pitch = grid.view.width * ratio;
  const alongX = surroundings(x, ratio);
  for (const down of surroundings(y, ratio)) {
    for (const across of alongX) {
      const inside = down.own >= 0 && across.own >= 0 && flats[down.own * columns + across.own] >= 0;
      if (!inside && anyInside(flats, columns, across, down)) pixels[down.pixel * pitch + across.pixel] = palette.edge;
    }
  }
}

// Along one axis, each pixel that the edge may lie on: its `own` cell or -1, and the cells within a line's width of it.
// Where the sheet is cut off, the viewport's edge is not the array's.
function surroundings({ first, which, cutBefore, cutAfter }, lineWidth) {
  const pixels = [];
  for (let at = cutBefore ? 0 : -lineWidth; at < which.length + (cutAfter ? 0 : lineWidth); at++) {
    const lowest = which[Math.max(at - lineWidth, 0)];
    const highest = which[Math.min(at + lineWidth, which.length - 1)];
    pixels.push({ pixel: first + at, own: which[at] ?? -1, lowest, highest });
  }
  return pixels;
}

function anyInside(flats, columns, across, down) {
  for (let row = down.lowest; row <= down.highest; row++) {
    for (let column = across.lowest; column <= across.highest; column++) {
      if (flats[row * columns + column] >= 0) return true;
    }
  }
  return false;
}
