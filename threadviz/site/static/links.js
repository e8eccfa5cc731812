// A choice, as live/choice.py describes it, and the link that holds one.

const LINK_START = "#launch=";

export function openingChoice(entry) {
  return { entry, variant: null, twin: false, text: null, guess: null, sizes: {}, grid: null, block: null };
}

export function isSameChoice(one, other) {
  const fields = Object.keys(openingChoice(""));
  return fields.every((field) => JSON.stringify(one[field]) === JSON.stringify(other[field]));
}

// What follows the `#` stays in the browser, and has only characters that a forum leaves alone.
export function linkTo(choice) {
  const opening = openingChoice(choice.entry);
  const changed = Object.entries(choice).filter(
    ([field, value]) => !isSameChoice({ ...opening, [field]: value }, opening),
  );
  const link = new URL(`${encodeURIComponent(choice.entry)}.html${location.search}`, location.href);
  if (changed.length) {
    const bytes = new TextEncoder().encode(JSON.stringify(Object.fromEntries(changed)));
    const encoded = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
    link.hash = LINK_START + encoded.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  }
  return link.href;
}

// The choice in the page's address, or null. `about` is the page's entry. A damaged link is thrown.
export function choiceInAddress(about) {
  if (!location.hash.startsWith(LINK_START)) return null;
  const encoded = location.hash.slice(LINK_START.length).replaceAll("-", "+").replaceAll("_", "/");
  const bytes = Uint8Array.from(atob(encoded), (each) => each.charCodeAt(0));
  const given = { ...openingChoice(about.slug), ...JSON.parse(new TextDecoder().decode(bytes)) };
  const isLaunchSize = (size) => size === null || (size.length === 3 && size.every(Number.isFinite));
  const isSound =
    [null, ...about.variants].includes(given.variant) &&
    [false, about.hasTwin].includes(given.twin) &&
    (given.text === null || (typeof given.text === "string" && !given.twin)) &&
    (given.guess === null || given.text !== null) &&
    Object.values(given.sizes).every(Number.isFinite) &&
    [given.grid, given.block].every(isLaunchSize);
  if (!isSound) throw new Error("The link does not fit this page.");
  const { variant, twin, text, guess, sizes, grid, block } = given;
  return { entry: about.slug, variant, twin, text, guess, sizes, grid, block };
}
