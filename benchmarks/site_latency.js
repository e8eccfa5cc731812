// Moves a slider of a live page by some steps. Resolves to the milliseconds until the new map has been painted.
// biome-ignore lint/suspicious/noUnusedExpressions: Playwright evaluates this file, and calls the function that it is
async (slider, steps) => {
  const [maps, map] = [".maps", ".ran .map"].map((selector) => document.querySelector(selector));
  const isNew = () => !maps.matches(".stale");
  const start = performance.now();
  slider.valueAsNumber += steps;
  slider.dispatchEvent(new Event("input"));
  await new Promise((resolve) => {
    const observer = new MutationObserver(() => isNew() && resolve(observer.disconnect()));
    observer.observe(maps, { attributeFilter: ["class"] });
    observer.observe(map, { attributeFilter: ["data-frames"] });
    if (isNew()) resolve(observer.disconnect()); // a saved result is shown without a run
  });
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - start;
};
