// Fits the text of the cells into them: as in render/labels.py, which explains these lengths in points.

export const SMALLEST_FONT = 8;
export const LARGEST_FONT = 15;
export const GAP = 1;

const EASY_FONT = 11;
const DIGIT_HEIGHT = 0.75;
const LETTER_WIDTH = 0.62;
const ROOM_BESIDE = 4;
const ROOM_ABOVE = 3;
const TWO_LINE_CELL = 36;
const MOST_LABELS = 1500;
const LEAST_SHOWN = 0.3;
const LEAST_SHOWN_POINTS = 12;

const NO_LABELS = { texts: [], meaning: "", widths: [], height: 0 };

// Whether the cells in view are large and few enough for a text in each.
export function hasRoomForText({ view, columns, rows }) {
  return view.scale >= SMALLEST_FONT + ROOM_ABOVE && columns * rows <= MOST_LABELS;
}

// Whether a cell shows enough of itself for a text.
export function isWellInView(view, cell) {
  const { area, scaleX, scaleY } = view;
  const { x, y } = view.middleOf(cell);
  const insetX = LEAST_SHOWN * scaleX;
  const insetY = Math.min(LEAST_SHOWN * scaleY, LEAST_SHOWN_POINTS);
  return x > area.left + insetX && x < area.right - insetX && y > area.top + insetY && y < area.bottom - insetY;
}

// Labels the cells in view that are not `taken`: all at one size, or none.
// Gives their `texts`, their `meaning`, and the room that they take: the `widths` in each cell, and one `height`.
export function placeLabels(cells, colors, taken, grid) {
  const { view } = grid;
  if (!hasRoomForText(grid)) return NO_LABELS;
  const labels = labelsInView(cells, colors, grid).filter(({ at }) => !taken.has(at));

  const prefixed = labels.map(({ main }) => cells.labelPrefix + main);
  const mainTexts = fittingFont(prefixed, view) < EASY_FONT ? labels.map(({ main }) => main) : prefixed;
  const growingFont = 9 + view.scale / 10; // text grows with its cell, but more slowly
  const size = Math.min(fittingFont(mainTexts, view), view.scaleY - ROOM_ABOVE, growingFont, LARGEST_FONT);
  if (size < SMALLEST_FONT || !labels.length) return NO_LABELS;
  const minorTexts = labels.map(({ minor }) => minor);
  const minorSize = Math.min(fittingFont(minorTexts, view), EASY_FONT);
  const twoLines = view.scaleY >= TWO_LINE_CELL && minorSize >= SMALLEST_FONT && minorTexts.some(Boolean);

  const texts = [];
  const widths = new Float64Array(colors.length);
  function place(line, font, shift) {
    for (const [number, { at, middle }] of labels.entries()) {
      const text = line[number];
      if (!text) continue;
      const ink = cells.data.palette.inks[colors[at]];
      texts.push({ text, x: middle.x + GAP / 2, y: middle.y + GAP / 2 + shift, size: font, ink });
      widths[at] = Math.max(widths[at], textWidth(text) * font + 1);
    }
  }
  place(mainTexts, size, twoLines ? minorSize / 2 + 1 : 0);
  if (twoLines) place(minorTexts, minorSize, -size / 2 - 1);
  const height = twoLines ? size + minorSize + ROOM_ABOVE : DIGIT_HEIGHT * size + 1;
  return { texts, meaning: cells.labelMeaning(labels.some(({ unsure }) => unsure)), widths, height };
}

// The label of each cell that has one and is not mostly cut off, with its place `at` in the grid and its `middle`.
function labelsInView(cells, colors, grid) {
  const labels = [];
  for (const [at, color] of colors.entries()) {
    const cell = grid.cellAt(at);
    const middle = grid.view.middleOf(cell);
    const label = color !== cells.data.palette.clear && isWellInView(grid.view, cell) && cells.label(cell);
    if (label) labels.push({ ...label, at, middle });
  }
  return labels;
}

// The largest font in which each of `texts` fits the width of a cell.
function fittingFont(texts, view) {
  return (view.scaleX - ROOM_BESIDE) / Math.max(1, ...texts.map(textWidth));
}

// About how wide a text is, in font sizes. Commas are narrow, and an ellipsis is wide.
export function textWidth(text) {
  const count = (character) => text.split(character).length - 1;
  return LETTER_WIDTH * (text.length - 0.4 * count(",") + 0.7 * count("\u2026"));
}
