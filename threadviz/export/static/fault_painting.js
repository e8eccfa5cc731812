// Paints the cells that have a fault style: as in render/fault_painting.py.

import { grown } from "./pixel_grid.js";
import { SMALL_CELL, TINY_CELL } from "./viewport.js";

export const RING_RADIUS = 9;

const MOST_RINGS = 12; // of one style; more would hide the map
const MOST_RINGED_CELLS = 8 * MOST_RINGS; // with more, the faults show without rings
const NO_PATTERN = -1;
const PLAIN_CELL = 11; // points; in a smaller cell one fault is easily missed
const LONE_REACH = 2;
const LONE_CELLS = 2; // a fault is lone if no more than so many cells within that reach have it
const ALL_BITS = 0xff;

// What becomes of the colour of a cell that a style marks.
export function fillOf(palette, style, color) {
  if (style.body === "solid") return palette.strong[style.severity];
  if (style.body === "hollow") return palette.wash[style.severity];
  return style.body === "faded" ? palette.faded[color] : color;
}

// Whether a pattern, of which `tile` is one repeat, has ink on a pixel.
export function isInked(tile, x, y) {
  return tile[y % tile.length][x % tile.length] === 1;
}

// The flags of the cells in view. One that stands for many takes on the faults of them all.
export function flagsInView(cells, { x, y, columns, rows }) {
  const flags = new Uint8Array(columns * rows);
  const plane = cells.records.flags;
  if (!plane) return flags;
  const { left, top, width } = cells.sheet.bounds;
  for (let row = 0; row < rows; row++) {
    const patchHeight = (y.cells[row + 1] ?? y.end) - y.cells[row];
    for (let column = 0; column < columns; column++) {
      const patchWidth = (x.cells[column + 1] ?? x.end) - x.cells[column];
      const first = (y.cells[row] - top) * width + x.cells[column] - left;
      const ofAnyCell = joinedBits(plane, width, first, patchWidth, patchHeight);
      flags[row * columns + column] = plane[first] | (ofAnyCell & cells.faultBits);
    }
  }
  return flags;
}

// All the bits in a patch of a plane, whose rows are `pitch` long.
function joinedBits(plane, pitch, first, width, height) {
  let bits = 0;
  for (let start = first; start < first + height * pitch; start += pitch) {
    for (let at = start; at < start + width; at++) bits |= plane[at];
  }
  return bits;
}

// Rings around the faults of each style, if they are small, few and far between.
export function findRings(cells, flags, grid) {
  if (grid.view.scale >= PLAIN_CELL) return [];
  return cells.styles.flatMap((style, bit) => {
    if (!style.isFault) return [];
    const color = cells.data.palette.strong[style.severity];
    const rings = [];
    const marked = fewMarkedCells(flags, bit).map((at) => grid.cellAt(at));
    for (const cell of grid.view.scale < SMALL_CELL ? marked : lone(marked)) {
      const { x, y } = grid.view.middleOf(cell);
      if (rings.every((ring) => Math.hypot(ring.x - x, ring.y - y) > RING_RADIUS)) rings.push({ x, y, color });
    }
    return rings.length <= MOST_RINGS ? rings : [];
  });
}

// Those cells that have few of the others near them. A line or a patch shows without a ring.
function lone(marked) {
  const areNear = (one, other) => Math.max(Math.abs(one.x - other.x), Math.abs(one.y - other.y)) <= LONE_REACH;
  return marked.filter((cell) => marked.filter((other) => areNear(cell, other)).length <= LONE_CELLS);
}

// The cells that have a bit, or none if they are too many to ring.
function fewMarkedCells(flags, bit) {
  const marked = [];
  for (let at = 0; at < flags.length; at++) {
    if (flags[at] & (1 << bit)) marked.push(at);
    if (marked.length > MOST_RINGED_CELLS) return [];
  }
  return marked;
}

// Gives each marked cell in `colors` its style's fill. Returns the bit of the pattern that each cell is to get.
export function fillFaults(colors, cells, ownFlags, grid) {
  const { palette } = cells.data;
  const flags = spreadFaults(ownFlags, cells.faultBits, grid);
  const rims = rimsOfFaults(flags, cells.faultBits, grid);
  const patterns = new Int8Array(flags.length).fill(NO_PATTERN);
  for (const [bit, style] of cells.styles.entries()) {
    for (let at = 0; at < flags.length; at++) {
      if (!(flags[at] & (1 << bit))) continue;
      const onRim = rims !== null && rims[at] & (1 << bit);
      colors[at] = onRim ? palette.strong[style.severity] : fillOf(palette, style, colors[at]);
      patterns[at] = onRim ? NO_PATTERN : bit;
    }
  }
  return patterns;
}

// For each cell, whether it is painted as a fault.
export function faultyCells({ faultBits }, flags, grid) {
  return spreadFaults(flags, faultBits, grid).map((bits) => bits & faultBits);
}

// Where cells are tiny, their faults mark their neighbours too.
function spreadFaults(flags, faultBits, grid) {
  if (grid.view.scale >= TINY_CELL || !faultBits) return flags;
  const nearby = grown(flags, grid.columns);
  return flags.map((bits, at) => bits | (nearby[at] & faultBits));
}

// For each cell, the faults that a neighbour lacks; or null. A small patch could fall between a pattern's strokes.
function rimsOfFaults(flags, faultBits, grid) {
  if (grid.view.scale >= SMALL_CELL || !faultBits) return null;
  const lacking = flags.map((bits) => ~bits);
  return grown(lacking, grid.columns, ALL_BITS).map((bits) => bits & faultBits);
}

// Hatches the marked cells of `picture`.
export function drawPatterns(picture, cells, patterns, grid) {
  if (!cells.styles.length) return;
  const { x, y, columns, width, height } = grid;
  const tiles = cells.styles.map((style) => cells.data.tiles[grid.ratio][style.pattern]);
  for (let down = 0; down < height; down++) {
    for (let across = 0; across < width; across++) {
      const bit = patterns[y.which[down] * columns + x.which[across]];
      if (bit === NO_PATTERN || !isInked(tiles[bit], x.first + across, y.first + down)) continue;
      picture[down * width + across] = cells.styles[bit].ink;
    }
  }
}

// Draws a line just inside each patch of small cells whose fault has no strong fill.
export function outlineHollowFaults(picture, cells, patterns, grid) {
  if (grid.view.scale < SMALL_CELL || grid.view.scale >= PLAIN_CELL) return;
  for (const [bit, style] of cells.styles.entries()) {
    if (!style.isFault || style.body === "solid") continue;
    const unmarked = grid.enlarged(patterns.map((own) => own !== bit));
    let nearEdge = unmarked;
    for (let step = 0; step < grid.ratio; step++) nearEdge = grown(nearEdge, grid.width, 1);
    for (let at = 0; at < picture.length; at++) if (nearEdge[at] && !unmarked[at]) picture[at] = style.ink;
  }
}
