// Grids, blocks and thread IDs: as in model/launch.py. A size or a position has the fields x, y and z.

export const WARP_SIZE = 32;

// The extents that it takes to write a size down.
export function writtenExtents({ x, y, z }) {
  if (z > 1) return [x, y, z];
  return y > 1 ? [x, y] : [x];
}

// The place of the `linear`-th item of `size`, x varying fastest.
export function position(linear, size) {
  const row = Math.floor(linear / size.x);
  return { x: linear % size.x, y: row % size.y, z: Math.floor(row / size.y) };
}

export class Launch {
  constructor({ grid, block }) {
    this.grid = grid;
    this.block = block;
    this.blocks = grid.x * grid.y * grid.z;
    this.blockThreads = block.x * block.y * block.z;
    this.axes = Math.max(writtenExtents(grid).length, writtenExtents(block).length);
  }

  blockOf(id) {
    return Math.floor(id / this.blockThreads);
  }

  warpOf(id) {
    return Math.floor((id % this.blockThreads) / WARP_SIZE);
  }

  // A linear block index as a student writes it: `3`, or `(0,1)`.
  blockLabel(block) {
    return this.#label(position(block, this.grid));
  }

  // A thread's place in its block, written the same way.
  threadLabel(id) {
    return this.#label(position(id % this.blockThreads, this.block));
  }

  #label({ x, y, z }) {
    return this.axes === 1 ? String(x) : `(${[x, y, z].slice(0, this.axes).join(",")})`;
  }
}
