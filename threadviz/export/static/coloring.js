// The ways to colour cells: as in render/coloring.py.
// Each gives `paint`, from a number or a thread ID to an index into the palette, and the legend's `keys`.

import { position, WARP_SIZE, writtenExtents } from "./launch.js";
import { clamp, numberText, roundHalfEven, withCommas } from "./numbers.js";
import { say } from "./text.js";

const FINEST_PATCH = 8; // points; smaller patches of colour blur to grey
const FEWEST_PATCHES = 4; // along the grid's longest axis, before patches stop growing
const MOST_KEYS = 3; // blocks or warps that get an entry each in the legend
const LONE_NUMBER_SHARE = 0.25; // of the ramp, for a scale with one number

// Colours on a scale from `low` to `high`. `what` names the numbers in the legend.
export function byNumber({ palette, phrases }, { low, high }, what) {
  const paint = rampPainter(palette, low, high);
  const notFinite = { label: phrases.NOT_FINITE, colors: [palette.notANumber] };
  if (low === high) {
    const label = say(phrases.ONLY_NUMBER, { what, number: numberText(low) });
    return { paint, keys: [{ label, colors: [paint(low)] }, notFinite] };
  }
  const label = say(phrases.NUMBER_RANGE, { what, low: numberText(low), high: numberText(high) });
  return { paint, keys: [{ label, colors: palette.ramp }, notFinite] };
}

// Colours for thread IDs. `borders` tells how large the blocks are on the screen.
export function byThread(data, launch, color, borders) {
  if (color === "block") return byBlock(data, launch, borders);
  if (color === "thread") return byPlaceInBlock(data, launch);
  if (color === "warp") return byWarp(data, launch);
  return byNumber(data, { low: 0, high: launch.blocks * launch.blockThreads - 1 }, data.phrases.GLOBAL_ID);
}

// The legend's entry for one block that has a colour to itself.
export function blockKey({ palette, phrases }, launch, block) {
  return { label: say(phrases.BLOCK, { block: launch.blockLabel(block) }), colors: [category(palette, block)] };
}

function category({ categories }, number) {
  return categories[number % categories.length];
}

function rampPainter({ ramp, notANumber }, low, high) {
  const halfRange = high / 2 - low / 2; // halved, so that the largest floats do not overflow
  return (number) => {
    if (!Number.isFinite(number)) return notANumber;
    const share = halfRange > 0 ? (number / 2 - low / 2) / halfRange : LONE_NUMBER_SHARE;
    return ramp[roundHalfEven(clamp(share, 0, 1) * (ramp.length - 1))];
  };
}

function byPlaceInBlock({ palette, phrases }, launch) {
  const last = launch.blockThreads - 1;
  const paintPlace = rampPainter(palette, 0, last);
  const ends = { first: launch.threadLabel(0), last: launch.threadLabel(last) };
  const key = last
    ? { label: say(phrases.THREAD_RANGE, ends), colors: palette.ramp }
    : { label: say(phrases.ONLY_THREAD, ends), colors: [paintPlace(0)] };
  return { paint: (id) => paintPlace(id % launch.blockThreads), keys: [key] };
}

function byWarp({ palette, phrases }, launch) {
  const paint = (id) => category(palette, launch.warpOf(id));
  const warps = Math.ceil(launch.blockThreads / WARP_SIZE);
  if (warps > MOST_KEYS) {
    const phrase = warps > palette.categories.length ? phrases.REPEATING_WARPS : phrases.WARP_RANGE;
    return { paint, keys: [{ label: say(phrase, { last: warps - 1 }), colors: palette.categories.slice(0, warps) }] };
  }
  const warpKey = (warp) => ({ label: say(phrases.WARP, { warp }), colors: [category(palette, warp)] });
  return { paint, keys: Array.from({ length: warps }, (_, warp) => warpKey(warp)) };
}

// A colour for each block, or where blocks are too small to see, for each patch: a cube of blocks.
function byBlock(data, launch, borders) {
  const { palette, phrases } = data;
  const { grid, blocks } = launch;
  if (blocks <= palette.categories.length) {
    const each = Array.from({ length: blocks }, (_, block) => blockKey(data, launch, block));
    const range = say(phrases.BLOCK_RANGE, { first: launch.blockLabel(0), last: launch.blockLabel(blocks - 1) });
    const keys = blocks <= MOST_KEYS ? each : [{ label: range, colors: palette.categories.slice(0, blocks) }];
    return { paint: (id) => category(palette, launch.blockOf(id)), keys };
  }
  const side = patchSide(grid, borders);
  const patchExtents = writtenExtents(grid).map((extent) => withCommas(Math.min(side, extent)));
  const label =
    side === 1
      ? say(phrases.EACH_BLOCK, { count: withCommas(blocks) })
      : say(phrases.GROUPS_OF_BLOCKS, { group: patchExtents.join(" \u00d7 ") });
  const paint = (id) => category(palette, patchNumber(launch.blockOf(id), grid, side));
  return { paint, keys: [{ label, colors: palette.categories }] };
}

// How many blocks along each axis must share a colour, for the patches to be told apart.
function patchSide(grid, borders) {
  const tooFine = (side) => borders.spacing((block) => patchNumber(block, grid, side)) < FINEST_PATCH;
  let side = 1;
  while (side * FEWEST_PATCHES <= Math.max(grid.x, grid.y, grid.z) && tooFine(side)) side *= 2;
  return side;
}

// A number for a block's patch. Neighbours along x, y and z all get different ones, modulo nine.
function patchNumber(block, grid, side) {
  const { x, y, z } = position(block, grid);
  return Math.floor(x / side) + 3 * Math.floor(y / side) + 4 * Math.floor(z / side);
}
