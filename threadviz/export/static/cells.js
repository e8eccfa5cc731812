// One array of one launch, as cells: what render/array_cells.py says of each.

class Cells {
  static async load(data, planes, run, array, show, color) {
    const side = array[show], { writes, reads } = array;
    const [records, strays] = await Promise.all([
      unpack(planes, {
        writer: writes.threads, writes: writes.counts, reader: reads.threads, reads: reads.counts,
        flags: side.flags, marks: array.marks, values: array.values, expected: array.expected,
      }),
      show === "writes" && array.strays ? unpack(planes, array.strays) : null,
    ]);
    const cells = Object.assign(new Cells(), records, { data, run, array, show, color, side, strays, sheet: side.sheet });
    cells.launch = new Launch(run);
    [cells.ids, cells.counts] = show === "writes" ? [cells.writer, cells.writes] : [cells.reader, cells.reads];
    cells.strayAt = new Map(Array.from(strays?.x ?? [], (x, row) => [`${x},${strays.y[row]}`, row]));
    // Counts and values are most wanted where the faults are, so there the signs let the cells' colours show.
    const seeThrough = (sign) => !sign.outside && (color === "value" ? sign.body !== "faded" : color === "count" && sign.body === "solid");
    cells.signs = side.signs.map((sign) => (seeThrough(sign) ? { ...sign, body: "over" } : sign));
    cells.faultBits = cells.signs.reduce((bits, sign, bit) => bits | ((sign.severity !== "note") << bit), 0);
    return cells;
  }

  flagsAt(x, y) {
    const { left, top, width, height } = this.sheet.bounds;
    const inside = x >= left && x < left + width && y >= top && y < top + height;
    return this.flags && inside ? this.flags[(y - top) * width + x - left] : 0;
  }

  has(flat, ...marks) { return marks.some((mark) => this.marks[flat] & this.data.marks[mark]); }
  raced(flat) { return this.has(flat, "RACE_ERROR", "RACE_WARNING"); }
  elementName(index) { return `${this.array.name}[${index.join(", ") || "()"}]`; }
  strayIndex(row) { return this.array.shape.map((_, axis) => this.strays.index[axis * this.strays.x.length + row]); }

  // Gives `paint`, from a flat index to an index into the palette, and the legend's `keys`.
  shading(runLength) {
    const { palette } = this.data, { array, color, launch, show, side } = this;
    if (!this.sheet.size) return { paint: () => 0, keys: [{ label: `\`${array.name}\` has no elements.` }] };
    if (color === "value") {
      const { paint, keys } = byNumber(palette, ...this.range(this.values, Number.isFinite), "value");
      return { paint: (flat) => paint(Number(this.values[flat])), keys };
    }
    let { paint, keys } = color === "count"
      ? byNumber(palette, ...this.range(this.counts, (count) => count > 0), `${show} per element:`)
      : byThread(palette, launch, color, runLength);
    if (array.block !== null && color === "block") {
      const own = palette.categories[array.block % palette.categories.length];
      [paint, keys] = [() => own, [{ label: `block ${launch.blockLabel(array.block)}`, colors: [own] }]];
    }
    if (!side.touched) keys = [];
    if (side.touched < this.sheet.size && !(show === "writes" && array.stored)) {
      keys.push({ label: show === "writes" ? "not written" : "not read", colors: [palette.empty] });
    }
    const numbers = color === "count" ? this.counts : this.ids;
    return { paint: (flat) => (this.ids[flat] < 0 ? palette.empty : paint(numbers[flat])), keys };
  }

  range(numbers, counted) {
    if (!this.knownRange) {
      let low = Infinity, high = -Infinity;
      for (let at = 0; at < numbers.length; at++) {
        const number = Number(numbers[at]);
        if (counted(number) && number < low) low = number;
        if (counted(number) && number > high) high = number;
      }
      this.knownRange = low <= high ? [low, high] : [0, 0];
    }
    return this.knownRange;
  }

  // The text in a cell: `main`, a `minor` line above it, and whether it is `unsure`. Null where there is none.
  label(x, y) {
    const flat = flatAt(this.sheet, x, y), stray = this.strayAt.get(`${x},${y}`), { color, launch } = this;
    if (flat < 0 && (stray === undefined || color === "value")) return null;
    if (color === "value") {
      const value = this.values[flat], { type } = this.array.values, unsure = this.raced(flat);
      const float = type.startsWith("float") && Number.isFinite(value);
      const text = !float ? valueText(this.values, type, flat) : Number.isInteger(value) && Math.abs(value) < 1e7 ? value : rounded(value);
      return { main: `${text}${unsure ? "?" : ""}`, unsure };
    }
    const [id, count] = flat < 0 ? [this.strays.writer[stray], this.strays.writes[stray]] : [this.ids[flat], this.counts[flat]];
    if (id < 0) return null;
    if (color === "count") return { main: String(count) };
    const bare = (text) => text.replace(/[()]/g, "");
    const main = String(color === "global" ? id : color === "warp" ? launch.warpOf(id) : bare(launch.threadLabel(id)));
    if (flat >= 0 && this.show === "writes" ? this.has(flat, "DUPLICATED") : count > 1) {
      return { main: `${main}\u2026`, minor: `${grouped(count)} ${this.show}`, unsure: true };
    }
    return { main, minor: color === "global" ? "" : `block ${bare(launch.blockLabel(launch.blockOf(id)))}` };
  }

  get prefix() { return { block: "thread ", thread: "thread ", warp: "warp " }[this.color] ?? ""; }

  meaning(unsure) {
    const { color, show } = this;
    if (color === "value") return `the value${unsure ? "; with ?, it depends on the schedule" : ""}`;
    if (color === "count") return `number of ${show}`;
    const what = { global: "global ID", warp: "warp" }[color] ?? "`threadIdx`";
    const several = unsure ? ` (before \u2026, the lowest thread of several ${show})` : "";
    return `${what} of the thread that ${show === "writes" ? "wrote" : "read"} it${several}`;
  }

  describe(x, y) {
    const flat = flatAt(this.sheet, x, y), { array, launch } = this;
    if (flat < 0) return this.describeStray(this.strayAt.get(`${x},${y}`));
    const lines = [this.elementName(unravel(flat, array.shape))], writes = this.writes[flat], reads = this.reads[flat];
    if (this.values) {
      lines[0] += ` = ${valueText(this.values, array.values.type, flat)}${this.raced(flat) ? "?" : ""}`;
      if (this.raced(flat)) lines.push("The value depends on the schedule: this is one run's.");
    }
    if (writes) {
      const who = this.has(flat, "DUPLICATED") ? "by different threads, among them" : "by";
      lines.push(`Written ${times(writes)} ${who} ${launch.describe(this.writer[flat])}`);
    } else if (array.stored) lines.push(this.run.complete ? "Never written" : "Not written when the run was stopped");
    if (reads) {
      lines.push(`Read ${times(reads)} ${reads === 1 ? "by" : "in all; the lowest reader is"} ${launch.describe(this.reader[flat])}`);
    } else if (!array.stored) lines.push("Never read");
    if (this.has(flat, "WRONG")) {
      lines.push(`Wrong value${this.expected ? `: expected ${valueText(this.expected, array.expected.type, flat)}` : ""}`);
    }
    const bits = this.flagsAt(x, y);
    return [...lines, ...this.signs.filter((sign, bit) => sign.remark && (bits >> bit) & 1).map((sign) => sign.remark)];
  }

  describeStray(row) {
    if (row === undefined) return [];
    const writes = this.strays.writes[row], who = writes === 1 ? "by" : "in all; the lowest writer is";
    return [
      `${this.elementName(this.strayIndex(row))} is outside the array`,
      `Stored to ${times(writes)} ${who} ${this.launch.describe(this.strays.writer[row])}`,
      ...(this.strays.far[row] ? ["It lies further out than it is drawn."] : []),
    ];
  }

  // The cell that a pointer means. Where cells are too small to aim at, it is a fault close by, if any.
  pick(view, pageX, pageY) {
    const [x, y] = view.toSheet(pageX, pageY).map(Math.floor);
    let found = [x, y], least = Infinity;
    if (view.scale >= 3 || !this.faultBits) return found;
    const reachX = Math.floor(5 / view.scaleX), reachY = Math.floor(5 / view.scaleY);
    for (let row = y - reachY; row <= y + reachY; row++) {
      for (let column = x - reachX; column <= x + reachX; column++) {
        const distance = (column - x) ** 2 + (row - y) ** 2;
        if (distance < least && this.flagsAt(column, row) & this.faultBits) [found, least] = [[column, row], distance];
      }
    }
    return found;
  }
}
