// Where elements lie, what is in view, and the axes: as in render/sheet.py, viewport.py and axes.py.

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const unravel = (flat, shape) => shape.reduceRight(
  ([rest, ...index], extent) => [Math.floor(rest / extent), rest % extent, ...index], [flat]).slice(1);

function flatAt(sheet, x, y) {
  const column = x % sheet.pitch[0], row = y % sheet.pitch[1], across = (x - column) / sheet.pitch[0];
  if (x < 0 || y < 0 || across >= sheet.across || column >= sheet.columns || row >= sheet.rows) return -1;
  const flat = ((((y - row) / sheet.pitch[1]) * sheet.across + across) * sheet.rows + row) * sheet.columns + column;
  return flat < sheet.size ? flat : -1;
}

function cellOf(sheet, flat) {
  const [down, across, row, column] = unravel(flat, [sheet.panels, sheet.across, sheet.rows, sheet.columns]);
  return [across * sheet.pitch[0] + column, down * sheet.pitch[1] + row];
}

// `x` and `y` are the place on the sheet that is in the middle of `area`, the part of the picture that shows cells.
class View {
  constructor(margins, width, height, x, y, scaleX, scaleY) {
    Object.assign(this, { margins, width, height, x, y, scaleX, scaleY, scale: Math.min(scaleX, scaleY) });
    this.area = { left: margins[0], top: margins[1], right: width - margins[2], bottom: height - margins[3] };
    this.left = x - (this.area.left + this.area.right) / 2 / scaleX;
    this.top = y - (this.area.top + this.area.bottom) / 2 / scaleY;
  }

  static fit(margins, bounds, width, mostHeight) {
    const roomX = Math.max(width - margins[0] - margins[2], 1), edges = margins[1] + margins[3];
    const largest = bounds.width * bounds.height === 1 ? 120 : 60;
    let scale = Math.min(roomX / bounds.width, (mostHeight - edges) / bounds.height, largest);
    if (scale >= 8) scale = Math.floor(scale);
    const narrow = scale >= 11 && scale < 28 && roomX >= 38 * bounds.width;
    const scaleX = narrow ? Math.min(38, 3 * scale) : Math.max(scale, 16 / bounds.width);
    const scaleY = Math.max(scale, 16 / bounds.height);
    const height = Math.min(mostHeight, Math.max(Math.round(bounds.height * scaleY), 64) + edges);
    return new View(margins, width, height, bounds.left + bounds.width / 2, bounds.top + bounds.height / 2, scaleX, scaleY);
  }

  toSheet(x, y) { return [this.left + x / this.scaleX, this.top + y / this.scaleY]; }
  toPage(x, y) { return [(x - this.left) * this.scaleX, (y - this.top) * this.scaleY]; }
  holds(x, y) { return x >= this.area.left && x < this.area.right && y >= this.area.top && y < this.area.bottom; }

  // This view at a larger scale, about as near to (x, y) as keeps the sheet in it.
  closer(bounds, x, y, scale) {
    const scaleX = Math.max(scale, this.scaleX), scaleY = Math.max(scale, this.scaleY);
    const within = (at, start, extent, half) => (2 * half >= extent ? start + extent / 2 : clamp(at, start + half, start + extent - half));
    const nearX = within(x, bounds.left, bounds.width, (this.area.right - this.area.left - 16) / 2 / scaleX);
    const nearY = within(y, bounds.top, bounds.height, (this.area.bottom - this.area.top - 16) / 2 / scaleY);
    return new View(this.margins, this.width, this.height, nearX, nearY, scaleX, scaleY);
  }
}

function* ticks(first, last, extent, pitch, total, scale, room) {
  if (pitch * scale < 2 * room && total > pitch) return;
  let step = 1;
  while (step * scale < room) step *= 2;
  for (let start = Math.max(0, Math.floor(first / pitch)) * pitch; start < Math.min(total, Math.ceil(last)); start += pitch) {
    const end = Math.min(extent, Math.floor(last - start + 0.5));
    for (let at = Math.max(0, Math.ceil((first - start - 0.5) / step)) * step; at < end; at += step) yield [start + at, at];
  }
}

// Each text of the axes, as [text, x, y, alignment].
function* axes(cells, view) {
  const { sheet, array } = cells, { bounds } = sheet, { area } = view;
  if (!sheet.size) return;
  const corner = view.toPage(bounds.left, bounds.top), left = Math.max(corner[0], area.left), top = Math.max(corner[1], area.top);
  const right = Math.min(corner[0] + bounds.width * view.scaleX, area.right);
  const first = view.toSheet(area.left - 1, area.top - 1), last = view.toSheet(area.right, area.bottom);
  const [xTitle, yTitle] = cells.side.axisTitles, alone = sheet.panels === 1 && sheet.toScale;
  yield [xTitle, (left + right) / 2, top - 25, "center"];
  const columns = sheet.columns + sheet.margins[2] * alone, room = 10 + 7 * String(columns - 1).length;
  for (const [cell, number] of ticks(first[0], last[0], columns, sheet.pitch[0], bounds.width, view.scaleX, room)) {
    yield [number, view.toPage(cell + 0.5, 0)[0], top - 9, "center"];
  }
  if (yTitle) {
    yield [yTitle, left - 6, top - 19, "end"];
    const rows = sheet.rows + sheet.margins[3] * alone;
    for (const [cell, number] of ticks(first[1], last[1], rows, sheet.pitch[1], bounds.height, view.scaleY, 20)) {
      yield [array.shape.length < 2 ? number * sheet.columns : number, left - 6, view.toPage(0, cell + 0.5)[1], "end"];
    }
  }
  if (array.shape.length < 3 || sheet.pitch[0] * view.scaleX < 36) return;
  if (sheet.panels > sheet.across && sheet.gap * view.scaleY < 11) return;
  for (let flat = 0; flat < sheet.size; flat += sheet.rows * sheet.columns) {
    const origin = cellOf(sheet, flat);
    const [x, y] = view.toPage(origin[0] + sheet.columns / 2, origin[1] + sheet.rows + sheet.margins[3]);
    if (x > area.left && x < area.right && y + 8 > area.top && y + 12 < view.height) {
      yield [cells.elementName(unravel(flat, array.shape).slice(0, -2)), x, y + 8, "center"];
    }
  }
}
