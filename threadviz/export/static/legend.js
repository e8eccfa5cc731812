// The legend under a map, and the source beside it.

function swatch({ palette, tiles }, { colors, sign }) {
  const side = 32, width = side * Math.min(4, colors?.length ?? 1), canvas = element("canvas", "");
  const pixels = new Uint8Array(side * width).map((_, at) => {
    if (colors) return colors[Math.floor(((at % width) * colors.length) / width)];
    const ink = inked(tiles[sign.pattern], at % width, Math.floor(at / width), 2);
    return ink ? sign.inks[sign.body] : signFill(palette, sign, palette.categories[0]);
  });
  putPixels(canvas, palette, pixels, width);
  return canvas;
}

function legend(data, keys) {
  const pictured = keys.filter((key) => key.colors || key.sign), remarks = keys.filter((key) => !pictured.includes(key));
  return [
    ...pictured.map((key) => element("span", "key", swatch(data, key), element("span", "", ...prose(key.label)))),
    element("span", "muted", ...prose(remarks.map((key) => key.label).join(" "))),
  ];
}

// The listings of a launch, with the lines of its faults marked, and that of the `chosen` finding.
function listings(data, run, chosen) {
  const marking = [chosen, ...run.sentences.filter(({ tone }) => tone === "error" || tone === "warning")];
  return run.listings.map((number) => {
    const { title, first, lines } = data.listings[number];
    const rows = lines.map((tokens, at) => {
      const found = marking.find((sentence) => sentence?.listing === number && sentence.line === first + at);
      const text = tokens.map(([kind, token]) => (kind ? element("span", kind, token) : token));
      const marks = found ? `${found.tone}${found === chosen ? " chosen" : ""}` : "";
      return element("div", `line ${marks}`, element("span", "", first + at), element("span", "", ...text));
    });
    return element("div", "listing", ...(run.titled ? [element("div", "file", title)] : []), ...rows);
  });
}
