// Numbers, rounded and written as Python and NumPy do it, so that the viewer agrees with the notebook.

const ROUNDED_DIGITS = 4;
const EXACT_DIGITS = 40; // enough to tell a number that lies half way from one that is only near it
const FLOAT32_DIGITS = 9;
const SMALLEST_PLAIN = 1e-4; // smaller numbers are written with an exponent
const LARGEST_EXACT_NUMBER = 1e15; // in a legend; larger ones are rounded
const LARGEST_EXACT_VALUE = 1e7; // in a cell, which has less room

export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

// The nearest integer. Of two that are as near, Python takes the even one, and Math.round the greater.
export function roundHalfEven(number) {
  const rounded = Math.round(number);
  return rounded - number === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

export function withCommas(count) {
  return count.toLocaleString("en-US");
}

// An end of a colour scale, as the legend gives it.
export function numberText(number) {
  const exact = Number.isInteger(number) && Math.abs(number) < LARGEST_EXACT_NUMBER;
  return exact ? withCommas(BigInt(number)) : roundedText(number);
}

// An element's value, short enough for a cell. `type` is the name of its dtype.
export function shortValueText(value, type) {
  if (!isFloatType(type)) return plainText(value, type);
  if (!Number.isFinite(value)) return nonFiniteText(value);
  return Number.isInteger(value) && Math.abs(value) < LARGEST_EXACT_VALUE ? String(value) : roundedText(value);
}

// An element's value as NumPy prints it. `exponentFrom` has, for each float type, the least that gets an exponent.
export function valueText(value, type, exponentFrom) {
  if (!isFloatType(type)) return plainText(value, type);
  if (!Number.isFinite(value)) return nonFiniteText(value);
  if (value === 0) return Object.is(value, -0) ? "-0.0" : "0.0";
  const shortest = type === "float32" ? shortestFloat32(value) : value;
  if (Math.abs(value) < SMALLEST_PLAIN || Math.abs(value) >= exponentFrom[type]) return exponentText(shortest);
  return Number.isInteger(shortest) ? shortest.toFixed(1) : String(shortest);
}

function isFloatType(type) {
  return type === "float32" || type === "float64";
}

function plainText(value, type) {
  if (type === "bool") return value ? "True" : "False";
  return String(value);
}

function nonFiniteText(value) {
  if (Number.isNaN(value)) return "nan";
  return value > 0 ? "inf" : "-inf";
}

// The number with the fewest digits that is stored as the same float32.
function shortestFloat32(value) {
  for (let digits = 1; digits < FLOAT32_DIGITS; digits++) {
    const tried = toDigits(value, digits);
    if (Math.fround(tried) === value) return tried;
  }
  return toDigits(value, FLOAT32_DIGITS);
}

// What Python's format `.4g` gives.
function roundedText(number) {
  const rounded = toDigits(number, ROUNDED_DIGITS);
  const plain = Math.abs(rounded) >= SMALLEST_PLAIN && Math.abs(rounded) < 10 ** ROUNDED_DIGITS;
  return plain ? String(rounded) : exponentText(rounded);
}

// Rounds to so many significant digits, and from half way to an even one.
function toDigits(number, digits) {
  const [mantissa, exponent] = Math.abs(number).toExponential(EXACT_DIGITS).split("e");
  const kept = mantissa.slice(0, digits + 1); // with the point
  const halfWay = /^50*$/.test(mantissa.slice(kept.length));
  if (halfWay && Number(kept.replace(".", "").at(-1)) % 2 === 0)
    return Math.sign(number) * Number(`${kept}e${exponent}`);
  return Number(number.toPrecision(digits));
}

// Python gives an exponent at least two digits.
function exponentText(number) {
  return number.toExponential().replace(/(?<sign>[+-])(?<digit>\d)$/, "$<sign>0$<digit>");
}
