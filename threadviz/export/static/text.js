// Builds elements. Strings only ever become text nodes, so a user's text cannot become markup.

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// Text in which code is in backticks.
function prose(text) {
  return text.split(/`([^`]*)`/).map((part, at) => (at % 2 ? element("code", "", part) : part));
}

function button(label, action) {
  return Object.assign(element("button", "", label), { type: "button", onclick: action });
}

const grouped = (number) => number.toLocaleString("en-US");
const times = (count) => ({ 1: "once", 2: "twice" })[count] ?? `${grouped(count)} times`;
const rounded = (number) => String(Number(number.toPrecision(4)));
const numberText = (number) => (Number.isInteger(number) && Math.abs(number) < 1e15 ? grouped(number) : rounded(number));

// An element's value as NumPy writes it: the fewest digits that give the same number back.
function valueText(values, type, at) {
  const value = values[at];
  if (type === "bool") return value ? "True" : "False";
  if (!type?.startsWith("float")) return String(value);
  if (!Number.isFinite(value)) return value > 0 ? "inf" : value < 0 ? "-inf" : "nan";
  let shortest = value;
  for (let digits = 9; type === "float32" && digits > 0; digits--) {
    const tried = Number(value.toPrecision(digits));
    if (Math.fround(tried) === value) shortest = tried;
  }
  return Number.isInteger(shortest) && Math.abs(shortest) < 1e16 ? shortest.toFixed(1) : String(shortest);
}
