// Where each element of an array lies on a plane of cells: as in render/sheet.py, which works the layout out.

// The C-order index of the element in a cell, or -1.
export function flatAt(sheet, x, y) {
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
