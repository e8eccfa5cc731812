// Unpacks what export/planes.py packed.

const ARRAY_TYPES = {
  bool: Uint8Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  float32: Float32Array,
  float64: Float64Array,
};

// A Response with the bytes of a packed text.
export function inflated(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

// An object like `entries`, with each plane's entry replaced by its array.
export async function unpack(planes, entries) {
  const pairs = Object.entries(entries).map(async ([name, entry]) => [name, await unpackPlane(planes, entry)]);
  return Object.fromEntries(await Promise.all(pairs));
}

async function unpackPlane(planes, entry) {
  if (!entry) return null;
  if (entry.texts) return entry.texts;
  const inflatedTwice = inflated(planes[entry.plane]).body.pipeThrough(new DecompressionStream("deflate"));
  const differences = new Uint8Array(await new Response(inflatedTwice).arrayBuffer());
  const numbers = new ARRAY_TYPES[entry.type](entry.length);
  const bytes = new Uint8Array(numbers.buffer);
  const numberSize = numbers.BYTES_PER_ELEMENT;
  const stored = differences.length / numberSize;
  for (let place = 0; place < numberSize; place++) {
    let byte = 0;
    for (let at = 0; at < stored; at++) {
      byte = (byte + differences[place * stored + at]) & 0xff;
      bytes[at * numberSize + place] = byte;
    }
  }
  return stored === 1 ? numbers.fill(numbers[0]) : numbers; // equal numbers are stored once
}
