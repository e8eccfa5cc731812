// Sends an event to `target`. Resolves to the milliseconds until the change that it causes has been painted, and the
// length of the picture. A map's probe counts a frame after its picture and its labels have both arrived.
// biome-ignore lint/suspicious/noUnusedExpressions: Playwright evaluates this file, and calls the function that it is
async (target, [kind, options, watched]) => {
  const PATIENCE = 20_000; // milliseconds
  const EVENT_TYPES = { keydown: KeyboardEvent, wheel: WheelEvent, pointermove: PointerEvent };
  const WATCHED_ATTRIBUTES = { image: "href", ".tv-probe": "data-frames" }; // of anything else, the children are

  const box = target.getBoundingClientRect();
  const place = { clientX: box.x + box.width * (options.share ?? 0.5), clientY: box.y + box.height / 2 };
  const find = (selector) => document.querySelector(`.jp-OutputArea ${selector}`);

  function send(type, overrides) {
    const EventType = EVENT_TYPES[type] ?? MouseEvent;
    const settings = { bubbles: true, cancelable: true, view: window, ...place, ...options, ...overrides };
    target.dispatchEvent(new EventType(type, settings));
  }

  const changed = new Promise((resolve, reject) => {
    const observer = new MutationObserver(() => {
      observer.disconnect();
      resolve();
    });
    const attribute = WATCHED_ATTRIBUTES[watched];
    observer.observe(find(watched), attribute ? { attributeFilter: [attribute] } : { childList: true });
    setTimeout(() => reject(new Error(`${kind} did not change ${watched}`)), PATIENCE);
  });

  const start = performance.now();
  if (kind === "drag") {
    send("mousedown");
    for (const type of ["mousemove", "mouseup"]) send(type, { clientX: place.clientX + options.by });
  } else {
    send(kind);
  }
  await changed;
  await find("image").decode();
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  return [performance.now() - start, find("image").href.baseVal.length];
};
