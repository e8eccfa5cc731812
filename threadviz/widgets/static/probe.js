// Lies over a map. Reports its size and the pointer to Python, and shows what Python says of the cell there.

function element(className, parent) {
  const made = document.createElement("div");
  made.className = className;
  parent.append(made);
  return made;
}

function frame(box, rectangle) {
  box.hidden = !rectangle;
  if (!rectangle) return;
  const [x, y, width, height] = rectangle;
  const [wide, high] = [Math.max(width, 6), Math.max(height, 6)];
  box.style.cssText = `left:${x + (width - wide) / 2}px;top:${y + (height - high) / 2}px;width:${wide}px;height:${high}px`;
}

function render({ model, el }) {
  const marks = element("tv-marks", el);
  const spot = element("tv-spot", marks);
  const cursor = element("tv-cursor", marks);
  const tooltip = element("tv-tooltip", el);
  tooltip.setAttribute("role", "tooltip");
  const listeners = new AbortController();
  let pointer = null;
  let listening = false;

  function report(name, value) {
    if (String(model.get(name)) === String(value)) return;
    model.set(name, value);
    model.save_changes();
  }

  function showTip() {
    const tip = model.get("tip");
    frame(spot, tip.spot);
    frame(cursor, pointer && tip.cell);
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
    report("pointer", pointer ?? []);
    showTip();
  }

  // The element has no parent until it is on the page, which is also when it first has a size.
  const observer = new ResizeObserver(() => {
    if (!el.clientWidth) return;
    if (!listening) {
      listening = true;
      for (const type of ["pointermove", "pointerdown", "pointerleave"]) {
        el.closest(".tv-plot").addEventListener(type, point, { signal: listeners.signal });
      }
    }
    report("room", [el.clientWidth, window.devicePixelRatio > 1 ? 2 : 1]);
  });
  observer.observe(el);

  function count() {
    el.dataset.frames = model.get("frames");
    el.dataset.width = model.get("room")[0] ?? "";
  }

  model.on("change:tip", showTip);
  model.on("change:frames", count);
  showTip();
  count();
  return () => {
    observer.disconnect();
    listeners.abort();
  };
}

export default { render };
