// The arrows, texts and rings of a map, on a canvas that keeps to bqplot's picture while that is dragged or zoomed.
// A widget has one script, so widgets/map/overlay.py puts this file before probe.js.

const FONT = "system-ui, -apple-system, 'Segoe UI', Helvetica, Arial, sans-serif";
const BASELINE = 0.35; // of the font's size, below the middle of a line
const RING_WIDTH = 3;
const RING_HALO_WIDTH = 6;
const PAGE_INK = "currentColor"; // as in render/palette.py
const ARROW_OPACITY = 0.72;
const DASHES = [4, 3];
const HEAD_SPREAD = 0.42; // radians, to each side of the shaft
const REST_SLACK = 1.5; // points that bqplot's picture may be off, in all, and still count as at rest

export class InkLayer {
  #canvas = document.createElement("canvas");
  #pen = this.#canvas.getContext("2d");
  #picture = null;
  #drawing = null;
  #drawnSize = { width: 0, height: 0 };

  constructor(parent) {
    parent.append(this.#canvas);
    // A change of theme has no event of its own, but it changes the colour that the canvas inherits.
    this.#canvas.style.transition = "color 1ms";
    this.#canvas.addEventListener("transitionend", () => this.#redraw());
  }

  draw(drawing) {
    const { width, height, arrows, texts, rings, radius, halo } = drawing;
    const pageInk = getComputedStyle(this.#canvas).color;
    this.#drawing = drawing;
    this.#clear(width, height);
    const pen = this.#pen;
    for (const [points, color, ...shape] of arrows) this.#arrow(points, color === PAGE_INK ? pageInk : color, shape);
    for (const [size, align, items] of texts) {
      pen.font = `${size}px ${FONT}`;
      pen.textAlign = align === "middle" ? "center" : align;
      for (const [x, y, text, color] of items) {
        pen.fillStyle = color === PAGE_INK ? pageInk : color;
        pen.fillText(text, x, y + BASELINE * size);
      }
    }
    // All the halos first, so that none covers a ring.
    for (const [x, y] of rings) this.#circle({ x, y, radius }, halo, RING_HALO_WIDTH);
    for (const [x, y, color] of rings) this.#circle({ x, y, radius }, color, RING_WIDTH);
  }

  // Moves the ink with the picture in `plot`, until `signal` aborts.
  follow(plot, signal) {
    const observer = new MutationObserver(() => {
      this.#picture = plot.querySelector("image");
      this.#align();
    });
    observer.observe(plot, { subtree: true, attributeFilter: ["transform"] });
    signal.addEventListener("abort", () => observer.disconnect());
    this.#redraw(); // until the canvas was on the page, it had no colour
  }

  #redraw() {
    if (this.#drawing) this.draw(this.#drawing);
  }

  // Gives the canvas this size in points, and empties it.
  #clear(width, height) {
    const canvas = this.#canvas;
    const ratio = window.devicePixelRatio;
    const pixels = { width: Math.round(width * ratio), height: Math.round(height * ratio) };
    if (canvas.width !== pixels.width || canvas.height !== pixels.height) Object.assign(canvas, pixels);
    canvas.style.width = `${width}px`;
    canvas.style.height = `${height}px`;
    this.#drawnSize = { width, height };
    this.#align();
    this.#pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    this.#pen.clearRect(0, 0, width, height);
  }

  // `points` are those of a cubic Bézier curve. The head points the way that the curve ends.
  #arrow([fromX, fromY, ...curve], color, [lineWidth, head, isDashed]) {
    const pen = this.#pen;
    const [firstX, firstY, beforeX, beforeY, x, y] = curve;
    const angle = Math.atan2(y - beforeY, x - beforeX);
    const back = (length, turn) => [x - length * Math.cos(angle + turn), y - length * Math.sin(angle + turn)];
    pen.save();
    Object.assign(pen, { lineWidth, strokeStyle: color, fillStyle: color, globalAlpha: ARROW_OPACITY });
    pen.setLineDash(isDashed ? DASHES : []);
    pen.beginPath();
    pen.moveTo(fromX, fromY);
    pen.bezierCurveTo(firstX, firstY, beforeX, beforeY, ...back(head * Math.cos(HEAD_SPREAD), 0));
    pen.stroke();
    pen.beginPath();
    pen.moveTo(x, y);
    for (const turn of [HEAD_SPREAD, -HEAD_SPREAD]) pen.lineTo(...back(head, turn));
    pen.fill();
    pen.restore();
  }

  #circle({ x, y, radius }, color, lineWidth) {
    const pen = this.#pen;
    pen.lineWidth = lineWidth;
    pen.strokeStyle = color;
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.stroke();
  }

  // bqplot places a picture of 1 by 1 with a transform, which at rest stretches it over the whole map.
  #align() {
    const transforms = [...(this.#picture?.transform.baseVal ?? [])];
    const placed = transforms.reduce((product, { matrix }) => product.multiply(matrix), new DOMMatrix());
    const { a: width, d: height, e: left, f: top } = placed;
    const drawn = this.#drawnSize;
    const off = Math.abs(left) + Math.abs(top) + Math.abs(width - drawn.width) + Math.abs(height - drawn.height);
    const atRest = width <= 1 || off < REST_SLACK; // a picture of width 1 has not been placed yet
    const moved = `translate(${left}px, ${top}px) scale(${width / drawn.width}, ${height / drawn.height})`;
    this.#canvas.style.transform = atRest ? "" : moved;
  }
}
