// Divides the window of a cell between the threads that met there: as in render/splits.py. Lengths are in points.

import { hasRoomForText, isWellInView, LARGEST_FONT, SMALLEST_FONT, textWidth } from "./labels.js";
import { frameWidth, LINE, surround, windowOf } from "./windows.js";

const FRAMES_AROUND_TEXTS = 6;
const FRAMES_AROUND_COLORS = 4;
const LONG_TEXT_FONT = 10;
const ROOM_BESIDE_A_PART = 1;

// Splits the marked cells in which threads met, if cells are large enough. `paint` gives the colour of an ID.
// Gives the places in the grid `where` it did, with the `panes` and `texts` to draw.
export function placeSplits(cells, patterns, paint, grid) {
  const placed = { where: new Set(), panes: [], texts: [] };
  if (!hasRoomForText(grid)) return placed;
  const byCount = [];
  for (const [at, bit] of patterns.entries()) {
    const cell = grid.cellAt(at);
    const parts = bit < 0 ? null : cells.split(cell, paint);
    if (!parts) continue;
    placed.where.add(at);
    byCount[parts.length] ??= [];
    byCount[parts.length].push({ cell, parts, line: cells.styles[bit].line, labelled: isWellInView(grid.view, cell) });
  }
  for (const alike of byCount.filter(Boolean)) placeAlike(placed, alike, grid.view, cells.data.palette);
  return placed;
}

// Adds the panes and the texts of cells that have equally many parts. They all get texts of one size, or none.
function placeAlike(placed, alike, view, palette) {
  let frame = Array(2).fill(frameWidth(view.scale, FRAMES_AROUND_TEXTS));
  const allTexts = alike.filter(({ labelled }) => labelled).flatMap(({ parts }) => parts.map(({ texts }) => texts));
  const lettering = letteringOf(allTexts, divided(windowOf(view, alike[0].cell, frame), alike[0].parts)[0]);
  if (!lettering) frame = [view.scaleX, view.scaleY].map((side) => frameWidth(side, FRAMES_AROUND_COLORS));
  for (const { cell, parts, line, labelled } of alike) {
    const whole = windowOf(view, cell, frame, line);
    const own = divided(whole, parts);
    placed.panes.push(surround(whole, line), ...own);
    for (const { left, top, width, height, color, texts } of lettering && labelled ? own : []) {
      const { form, size } = lettering;
      placed.texts.push({
        text: texts[form],
        x: left + width / 2,
        y: top + height / 2,
        size,
        ink: palette.inks[color],
      });
    }
  }
}

// Each part as a pane, with a line between them: one above another if each can have a text, else abreast.
function divided(whole, parts) {
  const stepX = (whole.width + LINE) / parts.length;
  const stepY = (whole.height + LINE) / parts.length;
  if (stepY - LINE >= SMALLEST_FONT) {
    return parts.map((part, n) => ({ ...whole, ...part, top: whole.top + n * stepY, height: stepY - LINE }));
  }
  return parts.map((part, n) => ({ ...whole, ...part, left: whole.left + n * stepX, width: stepX - LINE }));
}

// The longest `form` in which the texts of all parts fit such a pane, and its `size`; or null.
function letteringOf(allTexts, { width, height }) {
  const forms = allTexts[0]?.length ?? 0;
  for (let form = 0; form < forms; form++) {
    const widest = Math.max(...allTexts.map((texts) => textWidth(texts[form])));
    const size = Math.min((width - ROOM_BESIDE_A_PART) / widest, height, LARGEST_FONT);
    if (size >= (form === forms - 1 ? SMALLEST_FONT : LONG_TEXT_FONT)) return { form, size };
  }
  return null;
}
