// Who met at a place with several writers, and the parts that its cell is split into: as in render/meetings.py.
// Writers are the `named` IDs, and their `total`, which is 0 where it is not known.

import { withCommas } from "./numbers.js";
import { say } from "./text.js";

const MOST_PARTS = 3;

// The writers of a place in a table of analysis/reruns/writers.py, or null.
export function writersAt({ places, named, totals }, place) {
  let row = 0;
  for (let end = places.length; row < end; ) {
    const middle = (row + end) >> 1;
    if (places[middle] < place) row = middle + 1;
    else end = middle;
  }
  if (places[row] !== place) return null;
  const ids = Array.from({ length: named.length / places.length }, (_, column) => named[column * places.length + row]);
  return { named: ids.filter((id) => id >= 0), total: totals[row] };
}

// The parts of a meeting: each has a `color`, and `texts` of which the longest is first. `partOf` gives an ID's.
export function splitBetween({ palette, phrases }, { named, total }, partOf) {
  const others = (texts) => ({ color: palette.others, texts });
  if (!total) return [partOf(named[0]), others(phrases.UNCOUNTED_WRITERS)];
  if (total <= MOST_PARTS) return named.map(partOf);
  const ends = [named[0], named.at(-1)];
  const count = withCommas(total - ends.length);
  return [...ends.map(partOf), others(phrases.MORE_WRITERS.map((text) => say(text, { count })))];
}
