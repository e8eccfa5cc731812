// Paints the cells in view on a canvas: as in render/frame.py and labels.py.

const SMALL_CELL = 3, RING_RADIUS = 9, MOST_RINGS = 12, MOST_LABELS = 1500, SMALLEST_FONT = 8, TILE_SIDE = 16;

const css = (palette, color) => `#${palette.rgba[color].map((part) => part.toString(16).padStart(2, "0")).join("")}`;
const inked = (tile, x, y, ratio) => tile[(Math.floor((y * 2) / ratio) % TILE_SIDE) * TILE_SIDE + (Math.floor((x * 2) / ratio) % TILE_SIDE)];

function signFill(palette, sign, color) {
  if (sign.body === "solid" || sign.body === "hollow") return (sign.body === "solid" ? palette.strong : palette.wash)[sign.severity];
  return sign.body === "faded" ? palette.faded[color] : color;
}

function putPixels(canvas, palette, pixels, width) {
  Object.assign(canvas, { width, height: pixels.length / width });
  const image = new ImageData(width, canvas.height), words = new Uint32Array(image.data.buffer);
  const table = new Uint32Array(Uint8Array.from(palette.rgba.flat()).buffer);
  for (let at = 0; at < pixels.length; at++) words[at] = table[pixels[at]];
  canvas.getContext("2d").putImageData(image, 0, 0);
}

// Along x or y: the `cells` in view, and `which` of them each pixel from `first` shows.
// Zoomed out, a cell stands for all up to the next, and the last for all up to `end`.
function visible(origin, scale, from, to, start, extent, ratio) {
  const [low, high] = [start, start + extent].map((edge) => Math.round((edge - origin) * scale * ratio));
  const first = Math.max(low, from * ratio), cut = [low < from * ratio, high > to * ratio], cells = [], which = [];
  for (let pixel = first; pixel < Math.min(high, to * ratio); pixel++) {
    const point = scale >= 1 ? (pixel + 0.5) / ratio : Math.floor(pixel / ratio);
    const cell = clamp(Math.floor(origin + point / scale), start, start + extent - 1);
    if (cell !== cells.at(-1)) cells.push(cell);
    which.push(cells.length - 1);
  }
  if (cells.length && !cut[0]) cells[0] = start;
  const end = cut[1] ? Math.min(start + extent, Math.floor(cells.at(-1) + Math.max(1, 1 / scale))) : start + extent;
  return { first, cells, which, end, cut };
}

// The signs of the cells in view. One that stands for many takes on the faults of them all.
function pooledFlags(cells, x, y) {
  const flags = new Uint8Array(x.cells.length * y.cells.length), { left, top, width } = cells.sheet.bounds;
  if (!cells.flags) return flags;
  y.cells.forEach((cellY, row) => x.cells.forEach((cellX, column) => {
    const right = x.cells[column + 1] ?? x.end, bottom = y.cells[row + 1] ?? y.end;
    let bits = 0;
    for (let line = cellY; line < bottom; line++) {
      for (let at = (line - top) * width + cellX - left, end = at + right - cellX; at < end; at++) bits |= cells.flags[at];
    }
    flags[row * x.cells.length + column] = cells.flagsAt(cellX, cellY) | (bits & cells.faultBits);
  }));
  return flags;
}

// Each cell's bits, given to its eight neighbours too. `beyond` are the bits outside the grid.
function grown(grid, columns, beyond = 0) {
  const wide = grid.map((bits, at) => bits | (at % columns ? grid[at - 1] : beyond) | ((at + 1) % columns ? grid[at + 1] : beyond));
  return wide.map((bits, at) => bits | (wide[at - columns] ?? beyond) | (wide[at + columns] ?? beyond));
}

function findRings(cells, flags, x, y, view) {
  return cells.signs.flatMap((sign, bit) => {
    const found = [];
    for (let at = 0, count = 0; at < flags.length && sign.severity !== "note"; at++) {
      if (!((flags[at] >> bit) & 1)) continue;
      if (++count > 8 * MOST_RINGS) return [];
      const [atX, atY] = view.toPage(x.cells[at % x.cells.length] + 0.5, y.cells[Math.floor(at / x.cells.length)] + 0.5);
      if (found.every((ring) => Math.hypot(ring.x - atX, ring.y - atY) > RING_RADIUS)) found.push({ x: atX, y: atY, sign });
    }
    return found.length <= MOST_RINGS ? found : [];
  });
}

// Gives marked cells their sign's colour, and tells whose pattern each is to get, or -1.
function fillSigns(cells, flags, colors, columns, tiny) {
  const { palette } = cells.data, onTop = new Int8Array(flags.length).fill(-1);
  // A small patch could fall between a pattern's strokes, so its rim is solid.
  const rims = tiny && cells.faultBits ? grown(flags.map((bits) => ~bits), columns, 255) : null;
  cells.signs.forEach((sign, bit) => flags.forEach((bits, at) => {
    if (!((bits >> bit) & 1)) return;
    const rim = rims && ((rims[at] & cells.faultBits) >> bit) & 1;
    colors[at] = rim ? palette.strong[sign.severity] : signFill(palette, sign, colors[at]);
    onTop[at] = rim ? -1 : bit;
  }));
  return onTop;
}

// Labels for all cells in view at one size, or for none.
function placeLabels(cells, view, x, y, colors) {
  const labels = new Map(), { area } = view, insetX = 0.3 * view.scaleX, insetY = Math.min(0.3 * view.scaleY, 12);
  if (view.scale < SMALLEST_FONT + 3 || colors.length > MOST_LABELS) return labels;
  colors.forEach((color, at) => {
    const cellX = x.cells[at % x.cells.length], cellY = y.cells[Math.floor(at / x.cells.length)];
    const [pageX, pageY] = view.toPage(cellX + 0.5, cellY + 0.5);
    const seen = pageX > area.left + insetX && pageX < area.right - insetX && pageY > area.top + insetY && pageY < area.bottom - insetY;
    const label = seen && color && cells.label(cellX, cellY);
    if (label) labels.set(at, { minor: "", ...label, x: pageX, y: pageY, ink: cells.data.palette.inks[color] });
  });
  const all = [...labels.values()];
  const width = (text) => 0.62 * (text.length - 0.4 * (text.split(",").length - 1) + 0.7 * text.includes("\u2026"));
  const font = (textOf, most) => Math.min(most, (view.scaleX - 4) / Math.max(1, ...all.map((label) => width(textOf(label)))));
  const prefix = font((label) => cells.prefix + label.main, 11) < 11 ? "" : cells.prefix;
  const size = font((label) => prefix + label.main, Math.min(view.scaleY - 3, 9 + view.scale / 10, 15));
  let small = font((label) => label.minor, 11);
  if (view.scaleY < 36 || small < SMALLEST_FONT || !all.some((label) => label.minor)) small = 0;
  for (const label of all) {
    label.lines = small ? [[prefix + label.main, size, small / 2 + 1], [label.minor, small, -size / 2 - 1]] : [[prefix + label.main, size, 0]];
    label.halfWidth = Math.max(...label.lines.map(([text, points]) => width(text) * points)) / 2 + 2;
    label.halfHeight = (small ? size + small + 6 : size + 2) / 2;
  }
  return size < SMALLEST_FONT ? new Map() : labels;
}

// Enlarges the cells to pixels, with patterns and lines. Tells whether any line parts two blocks.
function rasterize(pixels, cells, view, ratio, { x, y, flats, colors, onTop, labels, blocks }) {
  const { palette, tiles } = cells.data, columns = x.cells.length, width = view.width * ratio, spaced = view.scale >= 7;
  const strokes = cells.signs.map((sign) => [tiles[sign.pattern], sign.inks[sign.body]]);
  const parted = (one, other) => blocks && blocks[one] !== blocks[other] && blocks[one] >= 0 && blocks[other] >= 0;
  let outlined = false;
  y.which.forEach((row, down) => x.which.forEach((column, across) => {
    const at = row * columns + column, pixelX = x.first + across, pixelY = y.first + down;
    let color = colors[at];
    if (onTop[at] >= 0 && inked(strokes[onTop[at]][0], pixelX, pixelY, ratio)) {
      const label = labels.get(at);
      const plate = label && Math.abs(pixelX / ratio - label.x) < label.halfWidth && Math.abs(pixelY / ratio - label.y) < label.halfHeight;
      if (!plate) color = strokes[onTop[at]][1];
    }
    const before = across < ratio ? column : x.which[across - ratio], above = down < ratio ? row : y.which[down - ratio];
    if (spaced && (before !== column || above !== row)) color = 0;
    if (parted(at, at + before - column) || parted(at, at + (above - row) * columns)) [color, outlined] = [palette.outline, true];
    pixels[pixelY * width + pixelX] = color;
  }));
  // A line around the array, so that what lies outside it is seen to. The viewport's edge is not the array's.
  const wide = x.which.length, high = y.which.length;
  const inside = (across, down) => across >= 0 && across < wide && down >= 0 && down < high && flats[y.which[down] * columns + x.which[across]] >= 0;
  for (let down = y.cut[0] ? 0 : -ratio; down < high + (y.cut[1] ? 0 : ratio); down++) {
    for (let across = x.cut[0] ? 0 : -ratio; across < wide + (x.cut[1] ? 0 : ratio); across++) {
      let near = false;
      for (let corner = 0; corner < 4 && !near && !inside(across, down); corner++) {
        near = inside(across + (corner & 1 ? ratio : -ratio), down + (corner & 2 ? ratio : -ratio));
      }
      if (near) pixels[(y.first + down) * width + x.first + across] = palette.edge;
    }
  }
  return outlined;
}

function annotate(canvas, cells, view, ratio, labels, rings) {
  const pen = canvas.getContext("2d"), { palette } = cells.data;
  pen.scale(ratio, ratio);
  const write = (text, x, y, size, textAlign, fillStyle) => {
    Object.assign(pen, { font: `${size}px system-ui, sans-serif`, textAlign, fillStyle }).fillText(text, x, y + 0.36 * size);
  };
  for (const [text, x, y, align] of axes(cells, view)) write(text, x, y, 11, align, css(palette, palette.edge));
  for (const { lines, x, y, ink } of labels.values()) {
    for (const [text, size, shift] of lines) write(text, x, y + shift, size, "center", ink);
  }
  for (const { x, y, sign } of rings) {
    pen.beginPath();
    pen.arc(x, y, RING_RADIUS, 0, 2 * Math.PI);
    for (const [color, lineWidth] of [[palette.outline, 6], [palette.strong[sign.severity], 3]]) {
      Object.assign(pen, { strokeStyle: css(palette, color), lineWidth }).stroke();
    }
  }
}

// Draws with `ratio` pixels to the point, and gives the keys of the legend.
function drawFrame(canvas, cells, view, ratio) {
  const { sheet } = cells, { bounds } = sheet, { area } = view, { palette } = cells.data;
  const x = visible(view.left, view.scaleX, area.left, area.right, bounds.left, bounds.width, ratio);
  const y = visible(view.top, view.scaleY, area.top, area.bottom, bounds.top, bounds.height, ratio);
  const columns = x.cells.length, rows = y.cells.length, step = [Math.max(view.scaleX, 1), Math.max(view.scaleY, 1)];
  const flats = new Int32Array(columns * rows).map((_, at) => flatAt(sheet, x.cells[at % columns], y.cells[Math.floor(at / columns)]));
  const ids = flats.map((flat) => (flat < 0 ? -1 : cells.ids[flat]));
  const runLength = (groupOf) => pointsPerRun((at) => (ids[at] < 0 ? -1 : groupOf(ids[at])), columns, rows, step);
  const shading = cells.shading(runLength), tiny = view.scale < SMALL_CELL;
  const colors = new Uint8Array(flats.length).map((_, at) => (flats[at] < 0 ? 0 : shading.paint(flats[at])));

  let flags = pooledFlags(cells, x, y);
  const rings = tiny ? findRings(cells, flags, x, y, view) : [];
  if (view.scale < SMALL_CELL - 1 && cells.faultBits) {
    const spread = grown(flags, columns);
    flags = flags.map((bits, at) => bits | (spread[at] & cells.faultBits));
  }
  const onTop = fillSigns(cells, flags, colors, columns, tiny), labels = placeLabels(cells, view, x, y, colors);
  const blockOf = (id) => cells.launch.blockOf(id), blocks = !tiny && runLength(blockOf) >= 10 ? ids.map(blockOf) : null;
  const pixels = new Uint8Array(view.width * view.height * ratio * ratio);
  const outlined = rasterize(pixels, cells, view, ratio, { x, y, flats, colors, onTop, labels, blocks });
  putPixels(canvas, palette, pixels, view.width * ratio);
  annotate(canvas, cells, view, ratio, labels, rings);

  const used = new Set(colors), inView = (color) => used.has(color) || used.has(palette.faded[color]);
  const remarks = [
    ...cells.side.remarks,
    outlined && "Dark lines separate blocks.",
    labels.size > 0 && `In each cell: ${cells.meaning([...labels.values()].some((label) => label.unsure))}.`,
    !labels.size && view.scale < 48 && sheet.size && "Zoom in for the numbers in the cells.",
    view.scale < 1 && cells.faultBits && "Zoomed out: a spot is marked if any of its cells is.",
    rings.length && "Rings point out faults that are too small to see.",
    !cells.values && "The values are left out, to keep this file small.",
  ];
  return [
    ...shading.keys.filter((key) => !key.colors || key.colors.some(inView)),
    ...cells.signs.map((sign) => ({ label: sign.label, sign })).reverse(),
    ...remarks.filter(Boolean).map((label) => ({ label })),
  ];
}
