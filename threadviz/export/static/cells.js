// One array of one launch, as cells: their colours, labels and descriptions, as in render/array_cells.py.

import { blockKey, byNumber, byThread } from "./coloring.js";
import { Launch } from "./launch.js";
import { splitBetween, writersAt } from "./meetings.js";
import { shortValueText, valueText, withCommas } from "./numbers.js";
import { unpack } from "./planes.js";
import { flatAt, unravel } from "./sheet.js";
import { say } from "./text.js";
import { SMALL_CELL } from "./viewport.js";

const POINTER_REACH = 5; // points from a pointer to a small fault that it may mean

export class ArrayCells {
  #range = null;
  #strayRows = new Map();

  // The map of the `show` of an `array` in a `run`, coloured by `color`.
  static async load(data, planes, choice) {
    const { array, show } = choice;
    const { marks, values, expected } = array;
    const [records, writes, reads, strays, writers, strayWriters] = await Promise.all([
      unpack(planes, { marks, values, expected, flags: array[show].flags }),
      unpack(planes, { threads: array.writes.threads, counts: array.writes.counts }),
      unpack(planes, { threads: array.reads.threads, counts: array.reads.counts }),
      array[show].strays && unpack(planes, array[show].strays),
      array.writers && unpack(planes, array.writers),
      array.strayWriters && unpack(planes, array.strayWriters),
    ]);
    return new ArrayCells(data, choice, { ...records, writes, reads, strays, writers, strayWriters });
  }

  constructor(data, { run, array, show, color }, records) {
    const { sheet, axisTitles, touched, remarks, styles } = array[show];
    Object.assign(this, { data, run, array, show, color, records, sheet, axisTitles, touched, remarks });
    if (color === "value") this.remarks = [...remarks, ...(array.valueRemarks ?? [])];
    this.launch = new Launch(run);
    this.accessPhrases = data.phrases.ACCESSES[show];
    // For each element, the lowest thread and the number of the accesses that are shown.
    this.threads = records[show].threads;
    this.counts = records[show].counts;
    // Bit `i` of a cell's flags says that `styles[i]` applies to it.
    this.styles = styles.map((style) => ({ ...style, ...style.byColor[color] }));
    this.faultBits = styles.reduce((bits, style, bit) => (style.isFault ? bits | (1 << bit) : bits), 0);
    for (const [row, x] of records.strays?.x.entries() ?? []) this.#strayRows.set(`${x},${records.strays.y[row]}`, row);
  }

  flagsAt(x, y) {
    const { left, top, right, bottom, width } = this.sheet.bounds;
    if (!this.records.flags || x < left || x >= right || y < top || y >= bottom) return 0;
    return this.records.flags[(y - top) * width + x - left];
  }

  // The subscripts that are drawn in a cell, inside the array or out, or null.
  indexAt(cell) {
    const flat = flatAt(this.sheet, cell.x, cell.y);
    return flat < 0 ? (this.#strayAt(cell)?.index.map(Number) ?? null) : unravel(flat, this.array.shape);
  }

  // Has this map of values use the colour scale of another.
  takeScaleOf(other) {
    this.#range = other.#rangeOf(other.records.values, Number.isFinite);
  }

  // An element or a slice as it is written in Python.
  subscripted(index) {
    return `${this.array.name}[${index.join(", ") || "()"}]`;
  }

  // The same, but by its region if it lies in one of dynamic shared memory.
  nameOf(index) {
    const region = index[0] < this.sheet.size && this.#regionOf(index[0]);
    if (!region) return this.subscripted(index);
    return `${region.name}[${Math.floor((index[0] * region.cellSize - region.start) / region.elementSize)}]`;
  }

  // Gives `paint`, from an element's C-order index to an index into the palette, and the legend's `keys`.
  // A map that is coloured by thread also has `paintThread`, from an ID.
  shading(borders) {
    const { array, data, records, threads } = this;
    const { palette, phrases } = data;
    if (!this.sheet.size) {
      return { paint: () => palette.clear, keys: [{ label: say(phrases.NO_ELEMENTS, { name: array.name }) }] };
    }
    if (this.color === "value") {
      const { paint, keys } = byNumber(data, this.#rangeOf(records.values, Number.isFinite), phrases.VALUE);
      return { paint: (flat) => paint(Number(records.values[flat])), keys };
    }
    const { paint, keys: touchedKeys } = this.#shadingOfTouched(borders);
    const keys = this.touched ? touchedKeys : [];
    const untouchedAreHoles = this.show === "writes" && array.stored; // which have a style of their own
    if (this.touched < this.sheet.size && !untouchedAreHoles) {
      keys.push({ label: this.accessPhrases.untouched, colors: [palette.empty] });
    }
    keys.push({ label: phrases.OTHER_WRITERS, colors: [palette.others] });
    const numbers = this.color === "count" ? this.counts : threads;
    return { paint: (flat) => (threads[flat] < 0 ? palette.empty : paint(numbers[flat])), paintThread: paint, keys };
  }

  // The text in a cell, or null: `main`, a `minor` line above it, and whether it is `unsure`.
  label(cell) {
    const flat = flatAt(this.sheet, cell.x, cell.y);
    if (this.color === "value") return flat < 0 ? null : this.#valueLabel(flat);
    const access = flat < 0 ? this.#strayAt(cell) : { thread: this.threads[flat], count: this.counts[flat] };
    if (!access || access.thread < 0) return null;
    if (this.color === "count") return { main: String(access.count), minor: "", unsure: false };
    const label = this.#threadLabel(access.thread);
    if (this.show === "writes" || access.count === 1) return label;
    // Of several reads, only the lowest thread is known.
    const { AMONG_OTHERS, READ_COUNT } = this.data.phrases;
    const minor = say(READ_COUNT, { count: withCommas(access.count) });
    return { main: say(AMONG_OTHERS, { thread: label.main }), minor, unsure: true };
  }

  // The parts of a cell that several threads wrote, or null. `paint` gives the colour of an ID.
  split(cell, paint) {
    const writers = this.show === "writes" && !["count", "value"].includes(this.color) && this.#writersIn(cell);
    if (!writers) return null;
    return splitBetween(this.data, writers, (id) => {
      const { main, minor } = this.#threadLabel(id);
      const thread = this.labelPrefix + main;
      const inFull = minor ? say(this.data.phrases.IN_BLOCK, { block: minor, thread }) : thread;
      return { color: paint(id), texts: [inFull, thread, main] };
    });
  }

  // What goes before each label, if there is room for that too.
  get labelPrefix() {
    const { THREAD_PREFIX, WARP_PREFIX } = this.data.phrases;
    return { block: THREAD_PREFIX, thread: THREAD_PREFIX, warp: WARP_PREFIX }[this.color] ?? "";
  }

  // What the legend says that the labels are.
  labelMeaning(someUnsure) {
    const { phrases } = this.data;
    if (this.color === "value") return someUnsure ? phrases.UNSURE_VALUE_MEANING : phrases.VALUE_MEANING;
    if (this.color === "count") return this.accessPhrases.count_meaning;
    const what = { global: phrases.GLOBAL_ID, warp: phrases.WARP_MEANING }[this.color] ?? phrases.THREAD_INDEX_MEANING;
    const meaning = say(this.accessPhrases.thread_meaning, { what });
    return someUnsure ? say(phrases.SEVERAL_READS_MEANING, { meaning }) : meaning;
  }

  // Lines of plain text about one cell, its name first. No lines where nothing is drawn.
  describe(cell) {
    const flat = flatAt(this.sheet, cell.x, cell.y);
    if (flat < 0) return this.#describeStray(cell);
    const index = unravel(flat, this.array.shape);
    const [name, element] = [this.nameOf(index), this.subscripted(index)];
    const lines = this.#describeValue(name, flat);
    if (name !== element) lines.push(say(this.data.phrases.IN_REGION, { element }));
    lines.push(...this.#describeWrites(cell, flat), ...this.#describeReads(flat));
    if (this.#has(flat, "WRONG")) {
      const { EXPECTED, WRONG_VALUE } = this.data.phrases;
      lines.push(this.records.expected ? say(EXPECTED, { value: this.#valueText("expected", flat) }) : WRONG_VALUE);
    }
    const flags = this.flagsAt(cell.x, cell.y);
    const remarked = this.styles.filter((style, bit) => style.remark && flags & (1 << bit));
    return [...lines, ...remarked.map((style) => style.remark)];
  }

  // The cell that a pointer means. Where cells are too small to aim at, it is a fault close by, if any.
  pick(view, pointer) {
    const place = view.toSheet(pointer);
    const aim = { x: Math.floor(place.x), y: Math.floor(place.y) };
    if (view.scale >= SMALL_CELL || !this.faultBits) return aim;
    const reachX = Math.floor(POINTER_REACH / view.scaleX);
    const reachY = Math.floor(POINTER_REACH / view.scaleY);
    let nearest = aim;
    let leastDistance = Number.POSITIVE_INFINITY;
    for (let y = aim.y - reachY; y <= aim.y + reachY; y++) {
      for (let x = aim.x - reachX; x <= aim.x + reachX; x++) {
        const distance = (x - aim.x) ** 2 + (y - aim.y) ** 2;
        if (distance < leastDistance && this.flagsAt(x, y) & this.faultBits) {
          nearest = { x, y };
          leastDistance = distance;
        }
      }
    }
    return nearest;
  }

  #regionOf(flat) {
    return this.array.regions?.find(({ start, stop, cellSize }) => start <= flat * cellSize && flat * cellSize < stop);
  }

  #has(flat, mark) {
    return (this.records.marks[flat] & this.data.marks[mark]) !== 0;
  }

  // Whether an element's value may depend on the schedule.
  #isUnsure(flat) {
    return (this.records.marks[flat] & this.array.unsure) !== 0;
  }

  // The writers of a cell that has several, or null. Where they could not be had, only the lowest is named.
  #writersIn({ x, y }) {
    const { writers, strayWriters, writes } = this.records;
    const flat = flatAt(this.sheet, x, y);
    if (flat < 0) return strayWriters && writersAt(strayWriters, this.#strayRows.get(`${x},${y}`) ?? -1);
    if (!this.#has(flat, "SEVERAL_WRITERS")) return null;
    return (writers && writersAt(writers, flat)) ?? { named: [writes.threads[flat]], total: 0 };
  }

  // The place outside the array that is drawn in a cell, or null.
  #strayAt({ x, y }) {
    const row = this.#strayRows.get(`${x},${y}`);
    if (row === undefined) return null;
    const { threads, counts, far, index } = this.records.strays;
    const subscripts = this.array.shape.map((_, axis) => index[axis * threads.length + row]);
    return { thread: threads[row], count: counts[row], far: far[row], index: subscripts };
  }

  #shadingOfTouched(borders) {
    const { array, color, data, launch } = this;
    if (color === "count") {
      const range = this.#rangeOf(this.counts, (count) => count > 0);
      return byNumber(data, range, this.accessPhrases.count_scale);
    }
    if (color === "block" && array.block !== null) {
      const key = blockKey(data, launch, array.block);
      return { paint: () => key.colors[0], keys: [key] };
    }
    return byThread(data, launch, color, borders);
  }

  // The ends of the colour scale. The viewer has all the numbers at hand, where the notebook samples a large array.
  #rangeOf(numbers, isOnScale) {
    if (this.#range) return this.#range;
    let low = Number.POSITIVE_INFINITY;
    let high = Number.NEGATIVE_INFINITY;
    for (let at = 0; at < numbers.length; at++) {
      const number = Number(numbers[at]);
      if (!isOnScale(number)) continue;
      low = Math.min(low, number);
      high = Math.max(high, number);
    }
    this.#range = low <= high ? { low, high } : { low: 0, high: 0 };
    return this.#range;
  }

  #valueLabel(flat) {
    const value = shortValueText(this.records.values[flat], this.array.values.type);
    const unsure = this.#isUnsure(flat);
    return { main: unsure ? say(this.data.phrases.UNSURE, { value }) : value, minor: "", unsure };
  }

  #threadLabel(id) {
    const { color, launch } = this;
    const { phrases } = this.data;
    let thread = String(id);
    if (color === "warp") thread = String(launch.warpOf(id));
    else if (color !== "global") thread = withoutBrackets(launch.threadLabel(id));
    const block = withoutBrackets(launch.blockLabel(launch.blockOf(id)));
    return { main: thread, minor: color === "global" ? "" : say(phrases.BLOCK, { block }), unsure: false };
  }

  // `plane` is "values" or "expected".
  #valueText(plane, flat) {
    return valueText(this.records[plane][flat], this.array[plane].type, this.data.exponentFrom);
  }

  #describeValue(name, flat) {
    const { phrases } = this.data;
    if (!this.records.values || this.#regionOf(flat)?.hasValues === false) return [name];
    const value = this.#valueText("values", flat);
    if (!this.#isUnsure(flat)) return [`${name} = ${value}`];
    return [`${name} = ${say(phrases.UNSURE, { value })}`, phrases.RACED_VALUE];
  }

  #describeWrites(cell, flat) {
    const { phrases } = this.data;
    const { threads, counts } = this.records.writes;
    const writers = this.#writersIn(cell);
    if (writers) return this.#describeWriters(writers, counts[flat]);
    if (counts[flat]) return [this.#sayOfAccesses(phrases.WRITTEN_BY_ONE, counts[flat], threads[flat])];
    if (!this.array.stored) return [];
    return [this.run.complete ? phrases.NEVER_WRITTEN : phrases.NOT_YET_WRITTEN];
  }

  // Who met at a place that had so many `writes`.
  #describeWriters({ named, total }, writes) {
    const { phrases } = this.data;
    if (!total) return [this.#sayOfAccesses(phrases.WRITTEN_BY_SEVERAL, writes, named[0])];
    const heading = say(phrases.WRITTEN_BY_THESE, { times: this.#times(writes), count: withCommas(total) });
    const more = total > named.length ? [say(phrases.AND_MORE, { count: withCommas(total - named.length) })] : [];
    return [heading, ...named.map((id) => this.#thread(id)), ...more];
  }

  #describeReads(flat) {
    const { phrases } = this.data;
    const { threads, counts } = this.records.reads;
    if (!counts[flat]) return this.array.stored ? [] : [phrases.NEVER_READ];
    const phrase = counts[flat] === 1 ? phrases.READ_ONCE : phrases.READ_OFTEN;
    return [this.#sayOfAccesses(phrase, counts[flat], threads[flat])];
  }

  #describeStray(cell) {
    const stray = this.#strayAt(cell);
    if (!stray) return [];
    const { phrases } = this.data;
    const phrase = stray.count === 1 ? this.accessPhrases.stray_once : this.accessPhrases.stray_often;
    const lines = [say(phrases.OUTSIDE, { element: this.subscripted(stray.index) })];
    const writers = this.#writersIn(cell);
    if (writers) lines.push(...this.#describeWriters(writers, stray.count));
    else lines.push(this.#sayOfAccesses(phrase, stray.count, stray.thread));
    if (stray.far) lines.push(phrases.FAR_OUTSIDE);
    return lines;
  }

  // A phrase about `count` accesses, of which the lowest thread has this `id`.
  #sayOfAccesses(phrase, count, id) {
    return say(phrase, { times: this.#times(count), thread: this.#thread(id) });
  }

  #times(count) {
    const { phrases } = this.data;
    return { 1: phrases.ONCE, 2: phrases.TWICE }[count] ?? say(phrases.TIMES, { count: withCommas(count) });
  }

  #thread(id) {
    const { launch } = this;
    const block = launch.blockLabel(launch.blockOf(id));
    return say(this.data.phrases.THREAD, { thread: launch.threadLabel(id), block, warp: launch.warpOf(id), id });
  }
}

function withoutBrackets(label) {
  return label.replace(/[()]/g, "");
}
