// One picture of a map: the pixels of the cells in view, with the text, rings and legend that go with them.
// render/frame.py takes the same steps in the notebook, and a test holds the two to the same pixels.

import { axisTexts } from "./axes.js";
import {
  drawPatterns,
  faultyCells,
  fillFaults,
  findRings,
  flagsInView,
  outlineHollowFaults,
} from "./fault_painting.js";
import { placeLabels } from "./labels.js";
import { drawArrayEdge, drawBlockLines, drawGaps, drawTileLines, haveTiles } from "./lines.js";
import { BlockBorders, PixelGrid } from "./pixel_grid.js";
import { flatAt } from "./sheet.js";
import { placeSplits } from "./splits.js";
import { say } from "./text.js";
import { drawPanes, textWindows, windowColors } from "./windows.js";

const ROOMY_CELL = 48; // points; if a cell this large has no text, it is not for want of zooming in

// Draws what is in view, with `ratio` pixels to the point. The frame's `pixels` are indices into the palette.
// An entry of its `legend` has a `label`, and `colors`, a fault `style`, or for a remark neither.
export function drawFrame(cells, view, ratio) {
  const { palette, phrases } = cells.data;
  const grid = new PixelGrid(cells.sheet.bounds, view, ratio);

  // A colour for each cell in view.
  const flats = elementsInView(cells.sheet, grid);
  const ids = flats.map((flat) => (flat < 0 ? -1 : cells.threads[flat]));
  const blockOf = (id) => cells.launch.blockOf(id);
  const borders = new BlockBorders(ids.map(blockOf), grid);
  const shading = cells.shading(borders);
  const colors = new Uint8Array(flats.length).map((_, at) =>
    flats[at] < 0 ? palette.clear : shading.paint(flats[at]),
  );
  const flags = flagsInView(cells, grid);
  const patterns = fillFaults(colors, cells, flags, grid);

  // What is written and drawn over the pixels.
  const splits = placeSplits(cells, patterns, shading.paintThread, grid);
  const grounds = windowColors(colors, cells.styles, patterns);
  const labels = placeLabels(cells, grounds, splits.where, grid);
  const rings = findRings(cells, flags, grid);

  // The pixels, each layer on top of those before it.
  const picture = grid.enlarged(colors);
  drawPatterns(picture, cells, patterns, grid);
  drawPanes(picture, [...textWindows(labels, grounds, cells.styles, patterns, grid), ...splits.panes], grid);
  drawGaps(picture, palette, grid);
  outlineHollowFaults(picture, cells, patterns, grid);
  for (const at of splits.where) ids[at] = -1; // a split cell is no one thread's
  const isTiled = cells.show === "writes" && haveTiles(ids, grid);
  const tileKeys = isTiled ? drawTileLines(picture, cells, { ids, faulty: faultyCells(cells, flags, grid) }, grid) : [];
  const hasBlockLines =
    !tileKeys.length && drawBlockLines(picture, palette, { blocks: ids.map(blockOf), colors }, grid);
  const pixels = inViewport(picture, grid);
  drawArrayEdge(pixels, palette, flats, grid);

  const meaning = labels.meaning || (splits.texts.length ? cells.labelMeaning(false) : "");
  const remarks = [...cells.remarks, ...zoomRemarks(cells, view, meaning, rings)];
  if (hasBlockLines) remarks.push(phrases.BLOCK_LINES);
  if (!cells.records.values) remarks.push(phrases.VALUES_LEFT_OUT);
  const styleKeys = cells.styles.map((style) => ({ label: style.label, style })).reverse();
  const legend = [
    ...styleKeys.filter(({ style }) => style.isFault),
    ...styleKeys.filter(({ style }) => !style.isFault),
    ...keysInView(shading.keys, colors, splits.panes, palette),
    ...tileKeys,
    ...remarks.map((label) => ({ label })),
  ];
  const texts = [...labels.texts, ...splits.texts];
  return { view, ratio, pixels, labels: texts, axes: axisTexts(cells, view), rings, legend };
}

// The C-order index of the element in each cell of the grid, or -1.
function elementsInView(sheet, { x, y, columns, rows }) {
  const flats = new Int32Array(columns * rows);
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      flats[row * columns + column] = flatAt(sheet, x.cells[column], y.cells[row]);
    }
  }
  return flats;
}

// The pixels of the whole viewport, with the `picture` of the sheet in its place.
function inViewport(picture, { x, y, view, ratio, width, height }) {
  const pitch = view.width * ratio;
  const pixels = new Uint8Array(pitch * view.height * ratio);
  for (let down = 0; down < height; down++) {
    pixels.set(picture.subarray(down * width, (down + 1) * width), (y.first + down) * pitch + x.first);
  }
  return pixels;
}

// The remarks among `keys`, and those with a colour that some cell or pane has, in full or faded.
function keysInView(keys, colors, panes, palette) {
  const used = new Uint8Array(palette.rgba.length);
  for (let at = 0; at < colors.length; at++) used[colors[at]] = 1;
  for (const { color } of panes) used[color] = 1;
  return keys.filter((key) => !key.colors || key.colors.some((color) => used[color] || used[palette.faded[color]]));
}

// The remarks that depend on how large the cells are. `meaning` is that of the texts in them.
function zoomRemarks(cells, view, meaning, rings) {
  const { phrases } = cells.data;
  const remarks = [];
  if (meaning) remarks.push(say(phrases.IN_EACH_CELL, { meaning }));
  if (view.scale < 1 && cells.faultBits) remarks.push(phrases.ZOOMED_OUT);
  if (rings.length) remarks.push(phrases.RINGS);
  if (!meaning && view.scale < ROOMY_CELL && cells.sheet.size) remarks.push(phrases.ZOOM_IN);
  return remarks;
}
