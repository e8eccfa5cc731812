// A map to zoom, drag and point at. Lengths are in points.

import { putFrame } from "./canvas.js";
import { drawFrame } from "./frame.js";
import { legendElements } from "./legend.js";
import { clamp } from "./numbers.js";
import { element, prose, say } from "./text.js";
import { Viewport } from "./viewport.js";

const NARROWEST_MAP = 160;
const TALLEST_MAP = 480;
const LARGEST_CELL = 160;
const FINDABLE_CELL = 12; // an example in a smaller cell is zoomed in on
const READABLE_CELL = 36; // and this far
const MOST_RATIO = 3; // pixels to the point; the page has patterns for no more

const ZOOM_STEP = 2;
const WHEEL_PIXELS = 200; // for one step
const WHEEL_LINES = 6; // for one step, where the wheel counts lines
const PAN_STEP = 48;
const CLICK_SLACK = 5; // a pointer that has moved further since it was pressed is dragging
const ZOOM_KEYS = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP };
const PAN_KEYS = {
  ArrowLeft: { x: -PAN_STEP, y: 0 },
  ArrowRight: { x: PAN_STEP, y: 0 },
  ArrowUp: { x: 0, y: -PAN_STEP },
  ArrowDown: { x: 0, y: PAN_STEP },
};

// From the pointer to its tooltip, and from that to the map's edge.
const TIP_ASIDE = 14;
const TIP_BELOW = 18;
const TIP_MARGIN = 4;

function placeOf(event) {
  return { x: event.offsetX, y: event.offsetY };
}

export class MapView {
  #cells = null;
  #view = null; // as it was last drawn
  #zoom = null; // a `center` and a `scale`, or null for the whole map
  #pointer = null;
  #pressedAt = null;
  #spot = null; // the cell that is ringed
  #pendingFrame = 0;
  #frames = 0;
  // Is given a cell that is clicked, or null for a click beside the cells.
  onPick = () => {};
  // Is given the canvas's pen, the cells and the view, to draw over each frame. It returns entries for the legend.
  overlay = () => [];

  // `ownsWheel` is false where the map is part of a longer page, which the wheel should go on scrolling.
  // `tallest` gives the height that the picture may have, or nothing for the usual one.
  constructor(root, { ownsWheel, tallest = () => {} }) {
    this.root = root;
    this.tallest = () => tallest() ?? TALLEST_MAP;
    this.ownsWheel = ownsWheel;
    this.canvas = this.#find(".plot canvas");
    this.#find(".in").onclick = () => this.#zoomBy(ZOOM_STEP);
    this.#find(".out").onclick = () => this.#zoomBy(1 / ZOOM_STEP);
    this.#find(".whole").onclick = () => this.#setZoom(null);
    this.canvas.onpointerdown = (event) => this.#onPress(event);
    this.canvas.onpointerup = (event) => this.#onRelease(event);
    this.canvas.onpointermove = (event) => this.#onMove(event);
    this.canvas.onpointerleave = (event) => this.#onLeave(event);
    this.canvas.ondblclick = (event) => this.#zoomBy(ZOOM_STEP, placeOf(event));
    this.canvas.onkeydown = (event) => this.#onKey(event);
    this.canvas.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
    this.canvas.ontransitionend = () => this.#drawSoon(); // its colour, which some texts take, follows the theme
    new ResizeObserver(() => this.#onResize()).observe(root);
  }

  get cells() {
    return this.#cells;
  }

  // The zoom stays if the cells lie as the last ones did.
  show(cells) {
    const layout = (shown) => shown && `${shown.array.shape} ${shown.sheet.columns}`;
    if (layout(cells) !== layout(this.#cells)) this.#zoom = null;
    const { title } = cells.array;
    this.canvas.setAttribute("aria-label", say(cells.data.phrases.MAP_OF, { title: title.replaceAll("`", "") }));
    this.#display(cells, title);
  }

  // Shows why there is no map, in its place.
  showNone(reason) {
    this.#zoom = null;
    this.canvas.setAttribute("aria-label", "");
    this.#display(null, reason);
  }

  // Rings a cell, and comes close enough to read it.
  goTo(cell) {
    this.#spot = cell;
    const center = { x: cell.x + 0.5, y: cell.y + 0.5 };
    this.#setZoom(this.#fittedView().scale >= FINDABLE_CELL ? null : { center, scale: READABLE_CELL });
  }

  // Rings a cell, or with null none, and draws the map again.
  ring(cell) {
    this.#spot = cell;
    this.#drawSoon();
  }

  #find(selector) {
    return this.root.querySelector(selector);
  }

  #display(cells, title) {
    this.#cells = cells;
    this.#spot = null;
    this.#find(".title").replaceChildren(...prose(title));
    for (const selector of [".tools", ".plot", ".legend"]) this.#find(selector).hidden = !cells;
    this.#draw();
  }

  #onPress(event) {
    this.canvas.setPointerCapture(event.pointerId);
    this.#pointer = placeOf(event);
    this.#pressedAt = this.#pointer;
    this.#showPointer();
  }

  #onRelease(event) {
    const [from, to] = [this.#pressedAt, placeOf(event)];
    this.#pressedAt = null;
    if (!from || Math.hypot(to.x - from.x, to.y - from.y) > CLICK_SLACK) return;
    this.onPick(this.#view.covers(to) ? this.#cells.pick(this.#view, to) : null);
  }

  #onMove(event) {
    const before = this.#pointer;
    const now = placeOf(event);
    const dragging = before && this.canvas.hasPointerCapture(event.pointerId);
    if (dragging) this.#panBy({ x: before.x - now.x, y: before.y - now.y });
    this.#pointer = now;
    this.#showPointer();
  }

  #onLeave(event) {
    if (event.pointerType !== "touch") this.#pointer = null; // a finger leaves as soon as it has tapped
    this.#showPointer();
  }

  #onWheel(event) {
    if (!this.ownsWheel && !event.ctrlKey && !this.canvas.matches(":focus")) return;
    event.preventDefault();
    const steps = -event.deltaY / (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? WHEEL_PIXELS : WHEEL_LINES);
    this.#zoomBy(ZOOM_STEP ** clamp(steps, -1, 1), placeOf(event));
  }

  #onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ZOOM_KEYS) this.#zoomBy(ZOOM_KEYS[event.key]);
    else if (event.key in PAN_KEYS) this.#panBy(PAN_KEYS[event.key]);
    else return;
    event.preventDefault();
  }

  #onResize() {
    const fitted = this.#cells && this.#fittedView();
    if (fitted && (fitted.width !== this.#view?.width || fitted.height !== this.#view?.height)) this.#drawSoon();
  }

  #width() {
    return Math.max(this.root.clientWidth, NARROWEST_MAP);
  }

  #fittedView() {
    return Viewport.fit(this.#cells.data.margins, this.#cells.sheet.bounds, this.#width(), this.tallest());
  }

  #wantedView() {
    const fitted = this.#fittedView();
    return this.#zoom ? fitted.closer(this.#cells.sheet.bounds, this.#zoom) : fitted;
  }

  // `about` is the point of the page that stays where it is: the middle, if none is given.
  #zoomBy(factor, about) {
    const view = this.#wantedView();
    const fitted = this.#fittedView();
    const scale = Math.min(view.scale * factor, LARGEST_CELL);
    const fixed = about ? view.toSheet(about) : view.center;
    const center = {
      x: fixed.x + (view.center.x - fixed.x) * (view.scaleX / Math.max(scale, fitted.scaleX)),
      y: fixed.y + (view.center.y - fixed.y) * (view.scaleY / Math.max(scale, fitted.scaleY)),
    };
    this.#setZoom(scale > fitted.scale ? { center, scale } : null);
  }

  #panBy({ x, y }) {
    if (!this.#zoom) return;
    const { center, scale, scaleX, scaleY } = this.#wantedView();
    this.#setZoom({ center: { x: center.x + x / scaleX, y: center.y + y / scaleY }, scale });
  }

  #setZoom(zoom) {
    this.#zoom = zoom;
    this.#drawSoon();
  }

  #drawSoon() {
    cancelAnimationFrame(this.#pendingFrame);
    this.#pendingFrame = requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    const cells = this.#cells;
    if (cells) {
      this.#view = this.#wantedView();
      const frame = drawFrame(cells, this.#view, clamp(Math.ceil(devicePixelRatio), 1, MOST_RATIO));
      this.canvas.style.width = `${this.#view.width}px`;
      this.canvas.style.height = `${this.#view.height}px`;
      this.canvas.classList.toggle("zoomed", this.#zoom !== null);
      putFrame(this.canvas, cells.data.palette, frame);
      const keys = this.overlay(this.canvas.getContext("2d"), cells, this.#view);
      this.#find(".legend").replaceChildren(...keys, ...legendElements(cells.data, frame.legend));
      this.#showPointer();
    }
    this.#frames++;
    this.root.dataset.frames = this.#frames; // for whoever waits until a change is drawn
  }

  // Outlines the cell under the pointer, and describes it.
  #showPointer() {
    const cells = this.#cells;
    if (!cells) return;
    const onCells = this.#pointer && this.#view.covers(this.#pointer);
    const cell = onCells ? cells.pick(this.#view, this.#pointer) : null;
    const lines = cell ? cells.describe(cell) : [];
    this.#outline(".cursor", lines.length ? cell : null);
    this.#outline(".spot", this.#spot);
    this.#showTooltip(lines);
  }

  #showTooltip(lines) {
    const tooltip = this.#find(".tooltip");
    tooltip.hidden = !lines.length;
    if (tooltip.hidden) return;
    tooltip.replaceChildren(...lines.map((line) => element("div", "", line)));
    const { x, y } = this.#pointer;
    const above = y + TIP_BELOW + tooltip.offsetHeight > this.#view.height && y > tooltip.offsetHeight;
    tooltip.style.left = `${clamp(x + TIP_ASIDE, 0, this.#view.width - tooltip.offsetWidth - TIP_MARGIN)}px`;
    tooltip.style.top = `${above ? y - TIP_ASIDE - tooltip.offsetHeight : y + TIP_BELOW}px`;
  }

  #outline(selector, cell) {
    const mark = this.#find(selector);
    mark.hidden = !cell;
    if (!cell) return;
    const corner = this.#view.toPage(cell);
    mark.style.left = `${corner.x}px`;
    mark.style.top = `${corner.y}px`;
    mark.style.width = `${this.#view.scaleX}px`;
    mark.style.height = `${this.#view.scaleY}px`;
  }
}
