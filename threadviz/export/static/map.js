// A map to zoom, drag and point at.

const MOST_HEIGHT = 480, LARGEST_CELL = 160, READABLE_CELL = 36;

class MapView {
  // `ownsWheel` is false where the map is part of a longer page, which the wheel should go on scrolling.
  constructor(root, ownsWheel) {
    const find = (selector) => root.querySelector(selector);
    Object.assign(this, { root, find, canvas: find(".plot canvas"), frames: 0 });
    const { canvas } = this, place = (event) => [event.offsetX, event.offsetY];
    find(".in").onclick = () => this.zoom(2);
    find(".out").onclick = () => this.zoom(0.5);
    find(".whole").onclick = () => this.move(null);
    canvas.onpointerdown = canvas.onpointermove = (event) => {
      const before = this.pointer;
      this.pointer = place(event);
      if (event.type === "pointerdown") canvas.setPointerCapture(event.pointerId);
      else if (before && canvas.hasPointerCapture(event.pointerId)) this.pan(before[0] - event.offsetX, before[1] - event.offsetY);
      this.point();
    };
    canvas.onpointerleave = (event) => {
      if (event.pointerType !== "touch") this.pointer = null;
      this.point();
    };
    canvas.ondblclick = (event) => this.zoom(2, place(event));
    canvas.addEventListener("wheel", (event) => {
      if (!ownsWheel && !event.ctrlKey && !canvas.matches(":focus")) return;
      event.preventDefault();
      this.zoom(2 ** clamp(-event.deltaY / (event.deltaMode ? 6 : 200), -1, 1), place(event));
    }, { passive: false });
    canvas.onkeydown = (event) => {
      const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
      const step = { ArrowLeft: [-48, 0], ArrowRight: [48, 0], ArrowUp: [0, -48], ArrowDown: [0, 48] }[event.key];
      if (event.ctrlKey || event.metaKey || event.altKey || !(factor || step)) return;
      event.preventDefault();
      factor ? this.zoom(factor) : this.pan(...step);
    };
    new ResizeObserver(() => this.cells && this.width !== this.view?.width && this.redraw()).observe(root);
  }

  get width() { return Math.max(this.root.clientWidth, 160); }

  get fitted() { return View.fit(this.cells.data.margins, this.cells.sheet.bounds, this.width, MOST_HEIGHT); }

  // The zoom stays while the cells lie as the last ones did. `absent` stands in for no cells.
  show(cells, absent) {
    const layout = (shown) => shown && `${shown.array.shape} ${shown.sheet.columns}`;
    if (layout(cells) !== layout(this.cells)) this.zoomed = null;
    Object.assign(this, { cells, spot: null });
    this.find(".title").replaceChildren(...prose(cells ? cells.array.title : absent));
    this.canvas.setAttribute("aria-label", cells ? `Map of ${cells.array.title.replaceAll("`", "")}` : "");
    for (const part of [".tools", ".plot", ".legend"]) this.find(part).hidden = !cells;
    this.draw();
  }

  // `about` is the point of the page that stays where it is.
  zoom(factor, about) {
    const view = this.currentView(), scale = Math.min(view.scale * factor, LARGEST_CELL);
    const [x, y] = about ? view.toSheet(...about) : [view.x, view.y];
    const along = (own, fitted) => own / Math.max(scale, fitted), { fitted } = this;
    const nearX = x + (view.x - x) * along(view.scaleX, fitted.scaleX), nearY = y + (view.y - y) * along(view.scaleY, fitted.scaleY);
    this.move(scale > fitted.scale ? [nearX, nearY, scale] : null);
  }

  pan(right, down) {
    const view = this.currentView();
    if (this.zoomed) this.move([view.x + right / view.scaleX, view.y + down / view.scaleY, view.scale]);
  }

  // Rings a cell, and comes close enough to read it.
  goTo([x, y]) {
    this.spot = [x, y];
    this.move(this.fitted.scale >= 12 ? null : [x + 0.5, y + 0.5, READABLE_CELL]);
  }

  move(zoomed) {
    this.zoomed = zoomed;
    this.redraw();
  }

  currentView() { return this.zoomed ? this.fitted.closer(this.cells.sheet.bounds, ...this.zoomed) : this.fitted; }

  redraw() {
    cancelAnimationFrame(this.pending);
    this.pending = requestAnimationFrame(() => this.draw());
  }

  draw() {
    const { canvas, cells } = this;
    if (cells) {
      const view = (this.view = this.currentView());
      Object.assign(canvas.style, { width: `${view.width}px`, height: `${view.height}px` });
      canvas.classList.toggle("zoomed", Boolean(this.zoomed));
      const keys = drawFrame(canvas, cells, view, clamp(Math.ceil(devicePixelRatio), 1, 3));
      this.find(".legend").replaceChildren(...legend(cells.data, keys));
      this.point();
    }
    this.root.dataset.frames = ++this.frames;
  }

  point() {
    const { cells, view, pointer } = this, tooltip = this.find(".tooltip");
    if (!cells) return;
    const cell = pointer && view.holds(...pointer) && cells.pick(view, ...pointer), lines = cell ? cells.describe(...cell) : [];
    this.outline(".cursor", lines.length && cell);
    this.outline(".spot", this.spot);
    tooltip.hidden = !lines.length;
    if (!lines.length) return;
    tooltip.replaceChildren(...lines.map((line) => element("div", "", line)));
    const [x, y] = pointer, above = y + 18 + tooltip.offsetHeight > view.height && y > tooltip.offsetHeight;
    tooltip.style.left = `${clamp(x + 14, 0, view.width - tooltip.offsetWidth - 4)}px`;
    tooltip.style.top = `${above ? y - 14 - tooltip.offsetHeight : y + 18}px`;
  }

  outline(selector, cell) {
    const mark = this.find(selector), { view } = this;
    mark.hidden = !cell;
    if (!cell) return;
    const [left, top] = view.toPage(...cell);
    Object.assign(mark.style, { left: `${left}px`, top: `${top}px`, width: `${view.scaleX}px`, height: `${view.scaleY}px` });
  }
}
