// Lies over a map. Reports its size, the pointer, clicks and keys to Python, and shows what Python says of a cell.

const ARROWS = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"];
const MAP_KEYS = [...ARROWS, "Enter", "Escape", "+", "=", "-", "0"];
const CONTROL_KEYS = [...ARROWS, "Enter", " ", "Home", "End", "PageUp", "PageDown"];
const CLAIMED = "data-lm-suppress-shortcuts"; // Jupyter leaves the keys of an element with this attribute alone

// In points.
const CLICK_SLACK = 4; // how far a click may move before it is a drag
const SMALLEST_OUTLINE = 6;
const TIP_ASIDE = 14;
const TIP_BELOW = 18;

// Jupyter takes plain keys as commands on cells. The focused control gets those that work it, and Jupyter the rest.
function claimKey({ target, key, shiftKey, ctrlKey, metaKey, altKey }) {
  if (!target.matches?.(".tv :is(.tv-plot, .noUi-handle, button, select, summary)")) return;
  const ownKeys = target.matches(".tv-plot") ? MAP_KEYS : CONTROL_KEYS;
  const modified = ctrlKey || metaKey || altKey || (shiftKey && key !== "+");
  const findsOption = target.matches("select") && key.length === 1 && !(ctrlKey || metaKey || altKey);
  target.toggleAttribute(CLAIMED, findsOption || (ownKeys.includes(key) && !modified));
}

function addDiv(className, parent) {
  const made = document.createElement("div");
  made.className = className;
  parent.append(made);
  return made;
}

class Probe {
  #listeners = new AbortController();
  #resizes = new ResizeObserver(() => this.#onResize());
  #listening = false;
  #drawnWidth = 0;
  #pointer = null;
  #pressedAt = null;
  #keyAnswered = true;
  #takesWheel = false; // from a click until the pointer leaves

  constructor(model, root) {
    this.model = model;
    this.root = root;
    this.spacer = addDiv("", root); // gives the map its height, since ipywidgets resets the root's style
    const marks = addDiv("tv-marks", root);
    // biome-ignore lint/correctness/noUndeclaredVariables: ink.js is put before this file, as a widget has one script
    this.ink = new InkLayer(marks);
    this.spot = addDiv("tv-spot", marks);
    this.cursor = addDiv("tv-cursor", marks);
    this.tooltip = addDiv("tv-tooltip", root);
    this.tooltip.setAttribute("role", "tooltip");

    // A new function for each probe, or the first to close would take the one listener with it.
    window.addEventListener("keydown", (event) => claimKey(event), { capture: true, signal: this.#listeners.signal });
    this.#resizes.observe(root);
    model.on("change:ink", () => this.#drawInk());
    model.on("change:tip", () => this.#showTip());
    model.on("change:frames", () => this.#onFrame());
    this.#drawInk();
    this.#showTip();
    this.#onFrame();
  }

  close() {
    this.#resizes.disconnect();
    this.#listeners.abort();
  }

  // The root has no parent until it is on the page, which is also when it first has a size.
  #onResize() {
    if (!this.root.clientWidth) return;
    if (!this.#listening) this.#listen(this.root.closest(".tv-plot"));
    this.#listening = true;
    const height = this.model.get("fills") ? this.root.clientHeight : 0;
    this.#report("room", [this.root.clientWidth, height, window.devicePixelRatio > 1 ? 2 : 1]);
    this.#showTip();
  }

  #listen(plot) {
    const { signal } = this.#listeners;
    for (const type of ["pointermove", "pointerdown", "pointerleave"]) {
      plot.addEventListener(type, (event) => this.#onPoint(event), { signal });
    }
    plot.addEventListener("pointerdown", (event) => this.#onPress(event), { signal });
    plot.addEventListener("pointerup", (event) => this.#onRelease(event), { signal });
    plot.addEventListener("keydown", (event) => this.#onKey(event), { signal });
    plot.addEventListener("wheel", (event) => this.#onWheel(event), { signal, capture: true, passive: true });
    this.ink.follow(plot, signal);
    plot.tabIndex = 0;
    plot.setAttribute("role", "application");
    plot.setAttribute("aria-label", "Map. Arrows select, Escape clears, + and - zoom, 0 shows the whole map.");
    // Python's one message asks for the map to be brought into view.
    this.model.on("msg:custom", () => {
      if (plot.offsetParent) plot.scrollIntoView({ block: "nearest", behavior: "smooth" });
    });
  }

  // The wheel scrolls the page, unless the user has turned to the map. A pinch comes as the wheel with Ctrl.
  #onWheel(event) {
    if (!(this.#takesWheel || event.ctrlKey || event.metaKey)) event.stopPropagation();
  }

  #onPoint(event) {
    if (event.type !== "pointermove") this.#takesWheel = event.type === "pointerdown";
    const hovering = event.type !== "pointerleave" && (!event.buttons || event.pointerType === "touch");
    this.#pointer = hovering ? this.#placeOf(event) : null;
    this.#report("pointer", hovering ? this.#onPicture(this.#pointer) : []);
    this.#showTip();
  }

  #onPress(event) {
    this.#pressedAt = event.button === 0 ? { x: event.clientX, y: event.clientY } : null;
  }

  #onRelease(event) {
    const pressedAt = this.#pressedAt;
    if (!pressedAt) return;
    this.#pressedAt = null;
    if (Math.hypot(event.clientX - pressedAt.x, event.clientY - pressedAt.y) <= CLICK_SLACK) {
      this.model.send({ click: this.#onPicture(this.#placeOf(event)) });
    }
    event.currentTarget.focus({ preventScroll: true }); // bqplot's dragging keeps the browser from it
  }

  #onKey(event) {
    if (!event.target.hasAttribute(CLAIMED)) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.repeat && !this.#keyAnswered) return; // a held key must not run on after it is let go
    this.#keyAnswered = false;
    this.#pointer = null;
    this.#showTip();
    this.model.send({ key: event.key });
  }

  // The frame's number and room are put on the page for whoever waits until a change is drawn.
  #onFrame() {
    const [width, height] = this.model.get("room");
    this.#keyAnswered = true;
    this.root.dataset.frames = this.model.get("frames");
    this.root.dataset.width = width ?? "";
    this.root.dataset.height = height ?? "";
  }

  // Sets a trait that is a list of numbers, if it changes.
  #report(name, numbers) {
    if (String(this.model.get(name)) === String(numbers)) return;
    this.model.set(name, numbers);
    this.model.save_changes();
  }

  #placeOf(event) {
    const origin = this.root.getBoundingClientRect();
    return { x: event.clientX - origin.left, y: event.clientY - origin.top };
  }

  // A widget that is shown twice has one picture, which the other copy stretches to its own width.
  #stretch() {
    return this.root.clientWidth && this.#drawnWidth ? this.root.clientWidth / this.#drawnWidth : 1;
  }

  // A place in this copy, as Python wants it.
  #onPicture({ x, y }) {
    return [x / this.#stretch(), y];
  }

  #drawInk() {
    const drawing = JSON.parse(this.model.get("ink"));
    if (!drawing) return;
    if (!this.model.get("fills")) this.spacer.style.height = `${drawing.height}px`;
    this.#drawnWidth = drawing.width;
    this.ink.draw(drawing);
    this.#showTip();
  }

  #showTip() {
    const { root, tooltip } = this;
    const { spot, cell, lines } = this.model.get("tip");
    this.#outline(this.spot, spot);
    this.#outline(this.cursor, this.#pointer && cell);
    tooltip.hidden = !(this.#pointer && lines);
    if (tooltip.hidden) return;
    tooltip.replaceChildren();
    for (const line of lines) addDiv("", tooltip).textContent = line;
    const { x, y } = this.#pointer;
    const fitsBelow = y + TIP_BELOW + tooltip.offsetHeight <= root.clientHeight;
    tooltip.style.left = `${Math.max(0, Math.min(x + TIP_ASIDE, root.clientWidth - tooltip.offsetWidth))}px`;
    tooltip.style.top = `${fitsBelow ? y + TIP_BELOW : y - TIP_ASIDE - tooltip.offsetHeight}px`;
  }

  // Puts `box` around a rectangle of the picture, or hides it. Only the former measures the page, which is slow.
  #outline(box, rectangle) {
    box.hidden = !rectangle;
    if (!rectangle) return;
    const [left, top, width, height] = rectangle;
    const stretch = this.#stretch();
    const boxWidth = Math.max(width * stretch, SMALLEST_OUTLINE);
    const boxHeight = Math.max(height, SMALLEST_OUTLINE);
    box.style.left = `${(left + width / 2) * stretch - boxWidth / 2}px`;
    box.style.top = `${top + height / 2 - boxHeight / 2}px`;
    box.style.width = `${boxWidth}px`;
    box.style.height = `${boxHeight}px`;
  }
}

function render({ model, el }) {
  const probe = new Probe(model, el);
  return () => probe.close();
}

export default { render };
