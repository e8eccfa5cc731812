// The kernel's source, beside the map.

import { element } from "./text.js";

// An element for each listing of a run. The lines of its faults are marked, and that of the `chosen` sentence.
export function listingElements(data, run, chosen) {
  const faults = run.sentences.filter(({ tone }) => tone === "error" || tone === "warning");
  const marking = chosen ? [chosen, ...faults] : faults;
  return run.listings.map((number) => {
    const { title, first, lines } = data.listings[number];
    const listing = element("div", "listing");
    if (run.titled) listing.append(element("div", "file", title));
    for (const [at, tokens] of lines.entries()) {
      const line = lineElement(first + at, tokens);
      const found = marking.find((sentence) => sentence.listing === number && sentence.line === first + at);
      if (found) line.classList.add(found.tone);
      line.classList.toggle("chosen", found === chosen);
      listing.append(line);
    }
    return listing;
  });
}

function lineElement(number, tokens) {
  const code = tokens.map(([className, text]) => (className ? element("span", className, text) : text));
  return element("div", "line", element("span", "", number), element("span", "", ...code));
}
