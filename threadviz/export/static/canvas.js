// Puts a frame on a canvas.

import { AXIS_FONT } from "./axes.js";
import { RING_RADIUS } from "./fault_painting.js";

const BASELINE = 0.36; // of the font's size, below the middle of a line
const RING_WIDTH = 3;
const RING_HALO_WIDTH = 6;

// Sizes a canvas for `pixels`, which are rows of `width` indices into the palette, and fills it with them.
export function putPixels(canvas, palette, pixels, width) {
  canvas.width = width;
  canvas.height = pixels.length / width;
  const image = new ImageData(canvas.width, canvas.height);
  const packedPixels = new Uint32Array(image.data.buffer);
  const packedColors = new Uint32Array(Uint8Array.from(palette.rgba.flat()).buffer);
  for (let at = 0; at < pixels.length; at++) packedPixels[at] = packedColors[pixels[at]];
  canvas.getContext("2d").putImageData(image, 0, 0);
}

export function putFrame(canvas, palette, { view, ratio, pixels, labels, axes, rings }) {
  putPixels(canvas, palette, pixels, view.width * ratio);
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  const axisInk = cssColor(palette, palette.edge);
  for (const text of axes) write(pen, { ...text, size: AXIS_FONT, ink: axisInk });
  const pageInk = getComputedStyle(canvas).color;
  for (const label of labels) {
    write(pen, { ...label, ink: label.ink === palette.pageInk ? pageInk : label.ink, align: "center" });
  }
  for (const { x, y, color } of rings) {
    pen.beginPath();
    pen.arc(x, y, RING_RADIUS, 0, 2 * Math.PI);
    stroke(pen, cssColor(palette, palette.outline), RING_HALO_WIDTH);
    stroke(pen, cssColor(palette, color), RING_WIDTH);
  }
}

function cssColor(palette, color) {
  return `#${palette.rgba[color].map((level) => level.toString(16).padStart(2, "0")).join("")}`;
}

function write(pen, { text, x, y, size, align, ink }) {
  pen.font = `${size}px system-ui, sans-serif`;
  pen.textAlign = align;
  pen.fillStyle = ink;
  pen.fillText(text, x, y + BASELINE * size);
}

function stroke(pen, color, width) {
  pen.strokeStyle = color;
  pen.lineWidth = width;
  pen.stroke();
}
