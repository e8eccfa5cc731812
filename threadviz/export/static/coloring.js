// Threads and their colours: as in model/launch.py and render/coloring.py.

const rank = (size) => (size[2] > 1 ? 3 : size[1] > 1 ? 2 : 1);
const position = (linear, [x, y]) => [linear % x, Math.floor(linear / x) % y, Math.floor(linear / (x * y))];

class Launch {
  constructor({ grid, block }) {
    Object.assign(this, { grid, block, blocks: grid[0] * grid[1] * grid[2], blockThreads: block[0] * block[1] * block[2] });
    this.axes = Math.max(rank(grid), rank(block));
  }

  blockOf(id) { return Math.floor(id / this.blockThreads); }
  warpOf(id) { return (id % this.blockThreads) >> 5; }
  label(place) { return this.axes === 1 ? String(place[0]) : `(${place.slice(0, this.axes)})`; }
  blockLabel(block) { return this.label(position(block, this.grid)); }
  threadLabel(id) { return this.label(position(id % this.blockThreads, this.block)); }

  describe(id) {
    return `thread ${this.threadLabel(id)} of block ${this.blockLabel(this.blockOf(id))}: warp ${this.warpOf(id)}, global ID ${id}`;
  }
}

// How far it is, on average, from one change of group to the next, along the axis where that is shortest.
function pointsPerRun(groupAt, columns, rows, step) {
  const along = (length, lines, at) => {
    let pairs = 0, changes = 0;
    for (let line = 0; line < lines; line += Math.max(1, lines >> 4)) {
      for (let place = 1; place < length; place++) {
        const before = at(place - 1, line), here = at(place, line);
        if (before >= 0 && here >= 0) [pairs, changes] = [pairs + 1, changes + (before !== here)];
      }
    }
    return changes ? pairs / changes : Infinity;
  };
  const across = along(columns, rows, (x, y) => groupAt(y * columns + x));
  return Math.min(step[0] * across, step[1] * along(rows, columns, (y, x) => groupAt(y * columns + x)));
}

// Each of these gives `paint`, from a number or a thread ID to an index into the palette, and the legend's `keys`.
function byNumber(palette, low, high, what) {
  const span = high / 2 - low / 2, { ramp } = palette;
  const paint = (number) => {
    if (!Number.isFinite(number)) return palette.notANumber;
    return ramp[Math.round(clamp(span > 0 ? (number / 2 - low / 2) / span : 0.25, 0, 1) * (ramp.length - 1))];
  };
  const label = `${what} ${numberText(low)}${low === high ? "" : ` to ${numberText(high)}`}`;
  return { paint, keys: [{ label, colors: low === high ? [paint(low)] : ramp }, { label: "NaN or infinite", colors: [palette.notANumber] }] };
}

function byCategory(palette, count, numberOf, labelOf, repeating) {
  const colors = palette.categories;
  const keys = count > colors.length ? [{ label: repeating, colors }]
    : colors.slice(0, count).map((color, at) => ({ label: labelOf(at), colors: [color] }));
  return { paint: (id) => colors[numberOf(id) % colors.length], keys };
}

// `runLength` tells how large, in points, the patches on screen would be if IDs were grouped by a function.
function byThread(palette, launch, color, runLength) {
  const { grid, blocks, blockThreads } = launch;
  if (color === "global") return byNumber(palette, 0, blocks * blockThreads - 1, "global ID");
  if (color === "thread") {
    const last = blockThreads - 1, { paint, keys } = byNumber(palette, 0, last, "");
    const label = `thread ${launch.threadLabel(0)}${last ? ` to ${launch.threadLabel(last)}` : ""} of its block`;
    return { paint: (id) => paint(id % blockThreads), keys: [{ ...keys[0], label }] };
  }
  if (color === "warp") {
    const warps = Math.ceil(blockThreads / 32), repeating = `warp 0 to ${warps - 1} of its block (colours repeat)`;
    return byCategory(palette, warps, (id) => launch.warpOf(id), (warp) => `warp ${warp}`, repeating);
  }
  if (blocks <= palette.categories.length) {
    return byCategory(palette, blocks, (id) => launch.blockOf(id), (block) => `block ${launch.blockLabel(block)}`);
  }
  let side = 1;
  const patch = (id) => {
    const [x, y, z] = position(launch.blockOf(id), grid);
    return Math.floor(x / side) + 3 * Math.floor(y / side) + 4 * Math.floor(z / side);
  };
  while (side * 4 <= Math.max(...grid) && runLength(patch) < 8) side *= 2;
  const group = grid.slice(0, rank(grid)).map((extent) => grouped(Math.min(side, extent))).join(" \u00d7 ");
  const label = side === 1 ? `one colour per block (${grouped(blocks)} blocks, so colours repeat)`
    : `one colour per ${group} blocks (zoom in for single blocks)`;
  return byCategory(palette, blocks, patch, null, label);
}
