// Where each element of an array lies on a plane of cells: as in render/sheet.py, which works the layout out.

// The C-order index of the element in a cell, or -1.
export function flatAt(sheet, x, y) {
  if (sheet.parts) return flatInParts(sheet.parts, x, y);
  if (x < 0 || y < 0) return -1;
  const column = x % sheet.pitch.x;
  const row = y % sheet.pitch.y;
  const across = (x - column) / sheet.pitch.x;
  const down = (y - row) / sheet.pitch.y;
  if (across >= sheet.across || column >= sheet.columns || row >= sheet.rows) return -1;
  const panel = down * sheet.across + across;
  const flat = (panel * sheet.rows + row) * sheet.columns + column;
  return flat < sheet.size ? flat : -1;
}

function flatInParts(parts, x, y) {
  for (const part of parts) {
    const flat = flatAt(part.sheet, x - part.x, y - part.y);
    if (flat >= 0) return part.start + flat;
  }
  return -1;
}

// The cell of the element with this C-order index.
export function cellOf(sheet, flat) {
  const part = sheet.parts?.findLast(({ start }) => start <= flat);
  const [own, place] = part ? [part.sheet, flat - part.start] : [sheet, flat];
  const row = Math.floor(place / own.columns);
  const origin = part ?? originOf(sheet, Math.floor(row / sheet.rows));
  return { x: origin.x + (place % own.columns), y: origin.y + (row % own.rows) };
}

// The first cell of a slice.
export function originOf(sheet, panel) {
  return { x: (panel % sheet.across) * sheet.pitch.x, y: Math.floor(panel / sheet.across) * sheet.pitch.y };
}

// The subscripts of a C-order index.
export function unravel(flat, shape) {
  const index = [];
  let rest = flat;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    index.unshift(rest % shape[axis]);
    rest = Math.floor(rest / shape[axis]);
  }
  return index;
}
