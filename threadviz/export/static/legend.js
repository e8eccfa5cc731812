// The legend under a map.

import { putPixels } from "./canvas.js";
import { fillOf, isInked } from "./fault_painting.js";
import { element, prose } from "./text.js";

const SWATCH_RATIO = 2; // pixels to the point
const SWATCH_SIDE = 16 * SWATCH_RATIO;
const WIDEST_SWATCH = 3; // sides, for a key of many colours

// An element for each key that has a picture, and then one with all the remarks.
export function legendElements(data, keys) {
  const isRemark = (key) => !(key.colors || key.style);
  const entry = (key) => element("span", "key", swatch(data, key), element("span", "", ...prose(key.label)));
  const remarks = keys.filter(isRemark).map((key) => key.label);
  return [...keys.filter((key) => !isRemark(key)).map(entry), element("span", "muted", ...prose(remarks.join(" ")))];
}

function swatch({ palette, tiles }, { colors, style, line }) {
  const width = SWATCH_SIDE * Math.min(WIDEST_SWATCH, colors?.length ?? 1);

  function colorAt(x, y) {
    if (line && [x, y].some((at) => Math.abs(at + 0.5 - SWATCH_SIDE / 2) < (line.width * SWATCH_RATIO) / 2))
      return line.color;
    if (colors) return colors[Math.floor((x * colors.length) / width)];
    const inked = isInked(tiles[SWATCH_RATIO][style.pattern], x, y);
    return inked ? style.ink : fillOf(palette, style, palette.categories[0]);
  }

  const canvas = element("canvas", "");
  const pixels = new Uint8Array(width * SWATCH_SIDE).map((_, at) => colorAt(at % width, Math.floor(at / width)));
  putPixels(canvas, palette, pixels, width);
  return canvas;
}
