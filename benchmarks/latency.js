// Sends an event to `target`, and resolves to the milliseconds until the change that it causes has been painted, and the
// length of the picture. A map's probe counts a frame after its picture and its labels have both arrived.
async (target, [kind, options, watched]) => {
  const place = target.getBoundingClientRect();
  const at = { clientX: place.x + place.width * (options.share ?? 0.5), clientY: place.y + place.height / 2 };
  const find = (selector) => document.querySelector(`.jp-OutputArea ${selector}`);
  const send = (type, more) => {
    const Event = { keydown: KeyboardEvent, wheel: WheelEvent, pointermove: PointerEvent }[type] ?? MouseEvent;
    target.dispatchEvent(new Event(type, { bubbles: true, cancelable: true, view: window, ...at, ...options, ...more }));
  };
  const changed = new Promise((resolve, reject) => {
    const filter = { image: { attributeFilter: ["href"] }, ".tv-probe": { attributeFilter: ["data-frames"] } }[watched];
    const observer = new MutationObserver(() => { observer.disconnect(); resolve(); });
    observer.observe(find(watched), filter ?? { childList: true });
    setTimeout(() => reject(new Error(`${kind} did not change ${watched}`)), 20000);
  });
  const start = performance.now();
  if (kind === "drag") {
    send("mousedown");
    for (const type of ["mousemove", "mouseup"]) send(type, { clientX: at.clientX + options.by });
  } else send(kind);
  await changed;
  await find("image").decode();
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return [performance.now() - start, find("image").href.baseVal.length];
}
