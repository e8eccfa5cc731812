// Lies over a map. Reports its size, the pointer, clicks and keys to Python, and shows what Python says of a cell.

const KEYS = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Enter", "Escape", "+", "=", "-", "0"];
const CLICK_SLACK = 4; // points that a click may move before it is a drag

const CONTROL_KEYS = [...KEYS.slice(0, 5), " ", "Home", "End", "PageUp", "PageDown"];

// Jupyter takes plain keys as commands on cells. The focused control gets those that work it, and Jupyter the rest.
function claimKey({ target, key, shiftKey, ctrlKey, metaKey, altKey }) {
  if (!target.matches?.(".tv :is(.tv-plot, .noUi-handle, button, select, summary)")) return;
  const own = target.matches(".tv-plot") ? KEYS.includes(key) : CONTROL_KEYS.includes(key);
  const modified = ctrlKey || metaKey || altKey || (shiftKey && key !== "+");
  target.toggleAttribute("data-lm-suppress-shortcuts", own && !modified);
}

function element(className, parent) {
  const made = document.createElement("div");
  made.className = className;
  parent.append(made);
  return made;
}

function frame(box, rectangle, stretch) {
  box.hidden = !rectangle;
  if (!rectangle) return;
  const [x, y, width, height] = rectangle.map((length, at) => (at % 2 ? length : length * stretch));
  const [wide, high] = [Math.max(width, 6), Math.max(height, 6)];
  box.style.cssText = `left:${x + (width - wide) / 2}px;top:${y + (height - high) / 2}px;width:${wide}px;height:${high}px`;
}

function render({ model, el }) {
  const spacer = element("", el); // gives the map its height, since ipywidgets resets the style of `el`
  const marks = element("tv-marks", el);
  const ink = inkLayer(marks);
  const spot = element("tv-spot", marks);
  const cursor = element("tv-cursor", marks);
  const tooltip = element("tv-tooltip", el);
  tooltip.setAttribute("role", "tooltip");
  const listeners = new AbortController();
  let drawnWidth = 0;
  let pointer = null;
  let listening = false;
  let pressed = null;
  let answered = true;
  window.addEventListener("keydown", (event) => claimKey(event), { capture: true, signal: listeners.signal });

  function report(name, value) {
    if (String(model.get(name)) === String(value)) return;
    model.set(name, value);
    model.save_changes();
  }

  // A widget that is shown twice has one picture, which the other copy stretches to its own width.
  const stretch = () => (el.clientWidth && drawnWidth ? el.clientWidth / drawnWidth : 1);
  const onPicture = ([x, y]) => [x / stretch(), y];

  function showTip() {
    const tip = model.get("tip");
    frame(spot, tip.spot, tip.spot && stretch());
    frame(cursor, pointer && tip.cell, pointer && stretch());
    tooltip.hidden = !(pointer && tip.lines);
    if (tooltip.hidden) return;
    tooltip.replaceChildren();
    for (const line of tip.lines) element("", tooltip).textContent = line;
    const [x, y] = pointer;
    const below = y + 18 + tooltip.offsetHeight <= el.clientHeight;
    tooltip.style.left = `${Math.max(0, Math.min(x + 14, el.clientWidth - tooltip.offsetWidth))}px`;
    tooltip.style.top = `${below ? y + 18 : y - 14 - tooltip.offsetHeight}px`;
  }

  function point(event) {
    const origin = el.getBoundingClientRect();
    const hovering = event.type !== "pointerleave" && (!event.buttons || event.pointerType === "touch");
    pointer = hovering ? [event.clientX - origin.left, event.clientY - origin.top] : null;
    report("pointer", pointer ? onPicture(pointer) : []);
    showTip();
  }

  function press(event) {
    pressed = event.button === 0 ? [event.clientX, event.clientY] : null;
  }

  function release(event) {
    if (pressed && Math.hypot(event.clientX - pressed[0], event.clientY - pressed[1]) <= CLICK_SLACK) {
      const origin = el.getBoundingClientRect();
      model.send({ click: onPicture([event.clientX - origin.left, event.clientY - origin.top]) });
    }
    if (pressed) event.currentTarget.focus({ preventScroll: true }); // bqplot's dragging keeps the browser from it
    pressed = null;
  }

  function key(event) {
    if (!event.target.hasAttribute("data-lm-suppress-shortcuts")) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.repeat && !answered) return; // a held key must not run on after it is let go
    answered = false;
    pointer = null;
    showTip();
    model.send({ key: event.key });
  }

  function listen(plot) {
    const on = (type, handler) => plot.addEventListener(type, handler, { signal: listeners.signal });
    for (const type of ["pointermove", "pointerdown", "pointerleave"]) on(type, point);
    on("pointerdown", press);
    on("pointerup", release);
    on("keydown", key);
    ink.follow(plot, listeners.signal);
    plot.tabIndex = 0;
    model.on("msg:custom", () => plot.offsetParent && plot.scrollIntoView({ block: "nearest", behavior: "smooth" }));
    plot.setAttribute("role", "application");
    plot.setAttribute("aria-label", "Map. Arrows select, Escape clears, + and - zoom, 0 shows the whole map.");
  }

  // The element has no parent until it is on the page, which is also when it first has a size.
  const observer = new ResizeObserver(() => {
    if (!el.clientWidth) return;
    if (!listening) listen(el.closest(".tv-plot"));
    listening = true;
    report("room", [el.clientWidth, window.devicePixelRatio > 1 ? 2 : 1]);
    showTip();
  });
  observer.observe(el);

  function count() {
    answered = true;
    el.dataset.frames = model.get("frames");
    el.dataset.width = model.get("room")[0] ?? "";
  }

  function write() {
    const drawing = JSON.parse(model.get("ink"));
    if (!drawing) return;
    spacer.style.height = `${drawing.height}px`;
    drawnWidth = drawing.width;
    ink.draw(drawing);
    showTip();
  }

  model.on("change:ink", write);
  model.on("change:tip", showTip);
  model.on("change:frames", count);
  write();
  showTip();
  count();
  return () => {
    observer.disconnect();
    listeners.abort();
  };
}

export default { render };
