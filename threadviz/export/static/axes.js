// The numbers along a map's edges, and the captions of its slices: as in render/axes.py. Lengths are in points.

import { originOf, unravel } from "./sheet.js";

export const AXIS_FONT = 11;

const DIGIT_WIDTH = 7;
const HALF_LETTER = 0.29 * AXIS_FONT;
const BETWEEN_COLUMN_TICKS = 10;
const ROW_TICK_ROOM = 20;
const X_TITLE_ABOVE = 25;
const Y_TITLE_ABOVE = 19;
const TICKS_ABOVE = 9;
const TICKS_BESIDE = 6;
const CAPTION_BELOW = 8;
const FURTHEST_X_TITLE = 0.7; // of the picture's width
const NARROWEST_CAPTIONED_SLICE = 36;
const BELOW_CAPTION = 4;

// Every text around the cells, with its place and its alignment.
export function axisTexts(cells, view) {
  const { sheet } = cells;
  const { area } = view;
  if (!sheet.size) return [];
  if (sheet.parts) return [...partCaptions(sheet, view)];
  const corner = view.toPage({ x: sheet.bounds.left, y: sheet.bounds.top });
  const edges = {
    left: Math.max(corner.x, area.left),
    top: Math.max(corner.y, area.top),
    right: Math.min(view.toPage({ x: sheet.bounds.right, y: 0 }).x, area.right),
  };
  return [...topAxis(cells, view, edges), ...leftAxis(cells, view, edges), ...captions(cells, view)];
}

// Whether the numbers of the rows and columns hold beyond the array's end too.
function numbersGoOn(sheet) {
  return sheet.panels === 1 && sheet.toScale;
}

function* topAxis({ sheet, axisTitles }, view, { left, top, right }) {
  let titleX = (left + right) / 2;
  if (axisTitles.y) {
    // Over a narrow sheet the two titles would meet.
    titleX = Math.max(titleX, Math.min(left + HALF_LETTER * axisTitles.x.length, view.width * FURTHEST_X_TITLE));
  }
  yield { text: axisTitles.x, x: titleX, y: top - X_TITLE_ABOVE, align: "center" };

  const numbered = sheet.columns + (numbersGoOn(sheet) ? sheet.margins.right : 0);
  const ruler = { numbered, pitch: sheet.pitch.x, length: sheet.bounds.width, scale: view.scaleX };
  const room = BETWEEN_COLUMN_TICKS + DIGIT_WIDTH * String(numbered - 1).length;
  const { first, last } = placesInView(view);
  for (const { cell, number } of ticks(ruler, first.x, last.x, room)) {
    yield { text: String(number), x: view.middleOf({ x: cell, y: 0 }).x, y: top - TICKS_ABOVE, align: "center" };
  }
}

function* leftAxis({ array, sheet, axisTitles }, view, { left, top }) {
  if (!axisTitles.y) return;
  const x = left - TICKS_BESIDE;
  yield { text: axisTitles.y, x, y: top - Y_TITLE_ABOVE, align: "end" };

  const numbered = sheet.rows + (numbersGoOn(sheet) ? sheet.margins.bottom : 0);
  const ruler = { numbered, pitch: sheet.pitch.y, length: sheet.bounds.height, scale: view.scaleY };
  const perRow = array.shape.length < 2 ? sheet.columns : 1; // a wrapped row is named by its first index
  const { first, last } = placesInView(view);
  for (const { cell, number } of ticks(ruler, first.y, last.y, ROW_TICK_ROOM)) {
    yield { text: String(number * perRow), x, y: view.middleOf({ x: 0, y: cell }).y, align: "end" };
  }
}

function placesInView(view) {
  const { left, top, right, bottom } = view.area;
  return { first: view.toSheet({ x: left - 1, y: top - 1 }), last: view.toSheet({ x: right, y: bottom }) };
}

// The ticks between the places `first` and `last`: every 2^k-th cell of each slice, at least `room` points apart.
function* ticks({ numbered, pitch, length, scale }, first, last, room) {
  if (pitch * scale < 2 * room && length > pitch) return; // the slices' ticks would run together
  let step = 1;
  while (step * scale < room) step *= 2;
  const firstSlice = Math.max(0, Math.floor(first / pitch));
  for (let start = firstSlice * pitch; start < Math.min(length, Math.ceil(last)); start += pitch) {
    const lowest = Math.max(0, Math.ceil((first - start - 0.5) / step)) * step;
    const end = Math.min(numbered, Math.floor(last - start + 0.5));
    for (let number = lowest; number < end; number += step) yield { cell: start + number, number };
  }
}

// The name of each part in view, above it, if there is room.
function* partCaptions({ parts, gap }, view) {
  const { area } = view;
  for (const { captions, x, y, sheet } of parts) {
    const { bounds } = sheet;
    const start = view.toPage({ x: x + bounds.left, y: y + bounds.top });
    const end = view.toPage({ x: x + bounds.right, y: y + bounds.bottom });
    const [left, right] = [Math.max(start.x, area.left), Math.min(end.x, area.right)];
    const isSeen = left < right && end.y > area.top && start.y < area.bottom;
    if (!isSeen || (y + bounds.top !== 0 && gap * view.scaleY < AXIS_FONT)) continue;
    const text = captions.find(({ length }) => length * 2 * HALF_LETTER <= right - left + gap * view.scaleX);
    if (text) yield { text, x: (left + right) / 2, y: Math.max(start.y, area.top) - CAPTION_BELOW, align: "center" };
  }
}

// The name of each slice in view, under it, if there is room.
function* captions(cells, view) {
  const { array, sheet } = cells;
  const { area } = view;
  if (array.shape.length < 3 || sheet.pitch.x * view.scaleX < NARROWEST_CAPTIONED_SLICE) return;
  if (sheet.panels > sheet.across && sheet.gap * view.scaleY < AXIS_FONT) return;
  const longest = cells.subscripted(array.shape.slice(0, -2).map((extent) => extent - 1));
  const every = Math.ceil(((longest.length + 1) * 2 * HALF_LETTER) / (sheet.pitch.x * view.scaleX)); // so that none overlap
  for (let panel = 0; panel < sheet.size / (sheet.rows * sheet.columns); panel++) {
    if ((panel % sheet.across) % every) continue;
    const origin = originOf(sheet, panel);
    const foot = view.toPage({ x: origin.x + sheet.columns / 2, y: origin.y + sheet.rows + sheet.margins.bottom });
    const y = foot.y + CAPTION_BELOW;
    if (foot.x > area.left && foot.x < area.right && y > area.top && y < view.height - BELOW_CAPTION) {
      yield { text: cells.subscripted(unravel(panel, array.shape.slice(0, -2))), x: foot.x, y, align: "center" };
    }
  }
}
