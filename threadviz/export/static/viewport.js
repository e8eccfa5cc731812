// Which part of a sheet is in view, and how large: as in render/viewport.py, which explains these lengths in points.

import { clamp, roundHalfEven } from "./numbers.js";

export const SMALL_CELL = 3;
export const TINY_CELL = 2;

const FITTED_CELL = 60;
const FITTED_LONE_CELL = 120;
const EVEN_CELL = 8;
const LOWEST_LABELLED_CELL = 11;
const LABELLED_CELL = 38;
const THINNEST_WIDENED = 6;
const WORTH_WIDENING = LABELLED_CELL - 10;
const ROOMY_ROW = 36;
const THINNEST_SHEET = 16;
const LOWEST_AREA = 64;
const MOST_STRETCH = 3;
const BEYOND_SHEET = 8; // how far a zoomed view may be dragged past the sheet's edge

// `area` is the part of the picture that shows cells, and `center` the place on the sheet that is in its middle.
export class Viewport {
  constructor({ margins, width, height, center, scaleX, scaleY }) {
    Object.assign(this, { margins, width, height, center, scaleX, scaleY });
    this.scale = Math.min(scaleX, scaleY);
    this.area = { left: margins.left, top: margins.top, right: width - margins.right, bottom: height - margins.bottom };
    this.left = center.x - (this.area.left + this.area.right) / 2 / scaleX;
    this.top = center.y - (this.area.top + this.area.bottom) / 2 / scaleY;
  }

  // All of `bounds`, in a picture that is no higher than it needs to be.
  static fit(margins, bounds, width, mostHeight) {
    const roomX = Math.max(width - margins.left - margins.right, 1);
    const roomY = mostHeight - margins.top - margins.bottom;
    const largest = bounds.width === 1 && bounds.height === 1 ? FITTED_LONE_CELL : FITTED_CELL;
    let scale = Math.min(roomX / bounds.width, roomY / bounds.height, largest);
    if (scale >= EVEN_CELL) scale = Math.floor(scale);
    let scaleX = Math.max(scale, THINNEST_SHEET / bounds.width);
    let scaleY = Math.max(scale, THINNEST_SHEET / bounds.height);
    if (scale >= THINNEST_WIDENED && scale < WORTH_WIDENING && roomX >= LABELLED_CELL * bounds.width) {
      scaleX = Math.min(LABELLED_CELL, Math.floor(MOST_STRETCH * scale)); // a tall, narrow array has room to spare
    }
    if (scale >= LOWEST_LABELLED_CELL && scale < ROOMY_ROW && bounds.height === 1) {
      scaleY = Math.min(ROOMY_ROW, MOST_STRETCH * scale, roomY); // a single row has room for its cells' writers
    }
    const areaHeight = Math.max(roundHalfEven(bounds.height * scaleY), LOWEST_AREA);
    const height = Math.min(mostHeight, areaHeight + margins.top + margins.bottom);
    const center = { x: bounds.left + bounds.width / 2, y: bounds.top + bounds.height / 2 };
    return new Viewport({ margins, width, height, center, scaleX, scaleY });
  }

  toSheet({ x, y }) {
    return { x: this.left + x / this.scaleX, y: this.top + y / this.scaleY };
  }

  toPage({ x, y }) {
    return { x: (x - this.left) * this.scaleX, y: (y - this.top) * this.scaleY };
  }

  // The place on the page of a cell's middle.
  middleOf({ x, y }) {
    return this.toPage({ x: x + 0.5, y: y + 0.5 });
  }

  // Whether a place on the page is in the area that shows cells.
  covers({ x, y }) {
    return x >= this.area.left && x < this.area.right && y >= this.area.top && y < this.area.bottom;
  }

  // This view at a larger `scale`, about as near to `center` as keeps the sheet in it.
  closer(bounds, { center, scale }) {
    const scaleX = Math.max(scale, this.scaleX);
    const scaleY = Math.max(scale, this.scaleY);
    const halfWidth = ((this.area.right - this.area.left) / 2 - BEYOND_SHEET) / scaleX;
    const halfHeight = ((this.area.bottom - this.area.top) / 2 - BEYOND_SHEET) / scaleY;
    const x = nearestMiddle(center.x, halfWidth, bounds.left, bounds.width);
    const y = nearestMiddle(center.y, halfHeight, bounds.top, bounds.height);
    return new Viewport({ ...this, center: { x, y }, scaleX, scaleY });
  }
}

// Along one axis: the nearest to `wanted` that has the sheet for `half` cells each way, or else the sheet's middle.
function nearestMiddle(wanted, half, start, extent) {
  return 2 * half >= extent ? start + extent / 2 : clamp(wanted, start + half, start + extent - half);
}
