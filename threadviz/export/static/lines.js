// The lines of a picture: as in render/lines.py.

import { WARP_SIZE } from "./launch.js";
import { BlockBorders } from "./pixel_grid.js";
import { SMALL_CELL } from "./viewport.js";

const SPACED_CELL = 7; // points; in smaller cells the gaps would wash the colours out
const OUTLINED_BLOCK = 10; // points; around smaller blocks the lines would be all that one sees
const OUTLINED_TILES = [14, 7, 3]; // the same for the tiles of a block, of a warp and of a thread
const MOST_CHANGES = 0.6; // of neighbours in a tiled line that differ; with more, a cell is a thread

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
  if (grid.view.scale < SMALL_CELL || new BlockBorders(blocks, grid).spacing() < OUTLINED_BLOCK) return false;
  let drawn = false;
  forEachParted(blocks, grid, 0, (pixel, cell) => {
    // A dark page shows through a clear cell.
    picture[pixel] = palette.isClear[colors[cell]] ? palette.edge : palette.outline;
    drawn = true;
  });
  return drawn;
}

// Whether neighbours along x, or else along y, often have one thread.
export function haveTiles(ids, grid) {
  return new BlockBorders(ids, grid).axes.some(({ pairs, borders }) => borders.length < MOST_CHANGES * pairs);
}

// Draws nested lines between the tiles of blocks, warps and threads. Returns a key for each sort.
// A sort is left out if its tiles are too small to see, and no line covers a `faulty` cell.
export function drawTileLines(picture, { data, launch }, { ids, faulty }, grid) {
  const { palette, phrases } = data;
  const firstOfWarp = (id) => (id < 0 ? -1 : id - ((id % launch.blockThreads) % WARP_SIZE));
  const groupings = [(id) => launch.blockOf(id), firstOfWarp, (id) => id];
  const taken = new Uint8Array(picture.length);
  const keys = [];
  for (const [sort, line] of palette.tileLines[grid.view.scale < SPACED_CELL ? "close" : "spaced"].entries()) {
    const groups = ids.map(groupings[sort]);
    if (new BlockBorders(groups, grid).spacing() < OUTLINED_TILES[sort]) break;
    let drawn = false;
    forEachParted(groups, grid, (line.width - 1) * grid.ratio, (pixel, cell) => {
      if (faulty[cell] || taken[pixel]) return;
      picture[pixel] = line.color;
      taken[pixel] = 1;
      drawn = true;
    });
    if (drawn) keys.push({ label: phrases.TILE_LINES[sort], colors: [palette.categories[0]], line });
  }
  return keys;
}

// Visits the pixels of the lines between groups, which reach so many pixels `before` a border and a point after it.
function forEachParted(groups, { x, y, ratio, columns, width, height }, before, visit) {
  const differ = (one, other) => groups[one] !== groups[other] && groups[one] >= 0 && groups[other] >= 0;
  const around = ({ which }, pixel) => [
    which[Math.max(pixel - ratio, 0)],
    which[Math.min(pixel + before, which.length - 1)],
  ];
  const sides = x.which.map((_, across) => around(x, across));
  for (let down = 0; down < height; down++) {
    const [above, below] = around(y, down);
    const rowStart = y.which[down] * columns;
    for (let across = 0; across < width; across++) {
      const column = x.which[across];
      const isUpright = differ(rowStart + sides[across][0], rowStart + sides[across][1]);
      if (isUpright || differ(above * columns + column, below * columns + column)) {
        visit(down * width + across, rowStart + column);
      }
    }
  }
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
