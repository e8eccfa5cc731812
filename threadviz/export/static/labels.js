// Fits the text of the cells into them: as in render/labels.py, which explains these lengths in points.

const SMALLEST_FONT = 8;
const EASY_FONT = 11;
const LARGEST_FONT = 15;
const LETTER_WIDTH = 0.62;
const ROOM_BESIDE = 4;
const ROOM_ABOVE = 3;
const TWO_LINE_CELL = 36;
const MOST_LABELS = 1500;
const LEAST_SHOWN = 0.3;
const LEAST_SHOWN_POINTS = 12;

const NO_LABELS = { texts: [], meaning: "", widths: [], height: 0 };

// Labels all cells in view at one size, or none.
// Gives their `texts`, their `meaning`, and the room that they take: the `widths` in each cell, and one `height`.
export function placeLabels(cells, colors, grid) {
  const { view } = grid;
  if (view.scale < SMALLEST_FONT + ROOM_ABOVE || colors.length > MOST_LABELS) return NO_LABELS;
  const labels = labelsInView(cells, colors, grid);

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
      texts.push({ text, x: middle.x, y: middle.y + shift, size: font, ink: cells.data.palette.inks[colors[at]] });
      widths[at] = Math.max(widths[at], textWidth(text) * font + ROOM_BESIDE);
    }
  }
  place(mainTexts, size, twoLines ? minorSize / 2 + 1 : 0);
  if (twoLines) place(minorTexts, minorSize, -size / 2 - 1);
  const height = twoLines ? size + minorSize + 2 * ROOM_ABOVE : size + 2;
  return { texts, meaning: cells.labelMeaning(labels.some(({ unsure }) => unsure)), widths, height };
}

// The label of each cell that has one and is not mostly cut off, with its place `at` in the grid and its `middle`.
function labelsInView(cells, colors, grid) {
  const { area, scaleX, scaleY } = grid.view;
  const insetX = LEAST_SHOWN * scaleX;
  const insetY = Math.min(LEAST_SHOWN * scaleY, LEAST_SHOWN_POINTS);
  const wellInView = ({ x, y }) =>
    x > area.left + insetX && x < area.right - insetX && y > area.top + insetY && y < area.bottom - insetY;
  const labels = [];
  for (const [at, color] of colors.entries()) {
    const cell = grid.cellAt(at);
    const middle = grid.view.middleOf(cell);
    const label = color !== cells.data.palette.clear && wellInView(middle) && cells.label(cell);
    if (label) labels.push({ ...label, at, middle });
  }
  return labels;
}

// The largest font in which each of `texts` fits the width of a cell.
function fittingFont(texts, view) {
  return (view.scaleX - ROOM_BESIDE) / Math.max(1, ...texts.map(textWidth));
}

// About how wide a text is, in font sizes. Commas are narrow, and an ellipsis is wide.
function textWidth(text) {
  const count = (character) => text.split(character).length - 1;
  return LETTER_WIDTH * (text.length - 0.4 * count(",") + 0.7 * count("\u2026"));
}
