// Sends an event to `target`, and resolves to the milliseconds until the change that it causes has been painted.
async (target, [kind, options, watched]) => {
  const place = target.getBoundingClientRect();
  const at = { clientX: place.x + place.width * (options.share ?? 0.5), clientY: place.y + place.height / 2 };
  const Event = { keydown: KeyboardEvent, wheel: WheelEvent, pointermove: PointerEvent }[kind];
  const changed = new Promise((resolve) => {
    const filter = watched === "image" ? { attributeFilter: ["href"] } : { childList: true };
    const observer = new MutationObserver(([{ target: node }]) => { observer.disconnect(); resolve(node); });
    observer.observe(document.querySelector(`.jp-OutputArea ${watched}`), filter);
  });
  const start = performance.now();
  target.dispatchEvent(new Event(kind, { bubbles: true, cancelable: true, view: window, ...at, ...options }));
  const node = await changed;
  await node.decode?.();
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return [performance.now() - start, node.href?.baseVal.length ?? 0];
}
