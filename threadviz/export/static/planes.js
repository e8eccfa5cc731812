// Unpacks what payload.py packed.

const ARRAY_TYPES = {
  bool: Uint8Array, int8: Int8Array, uint8: Uint8Array, int16: Int16Array, uint16: Uint16Array,
  int32: Int32Array, uint32: Uint32Array, int64: BigInt64Array, uint64: BigUint64Array,
  float32: Float32Array, float64: Float64Array,
};

function inflated(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

async function unpackPlane(planes, entry) {
  if (!entry || entry.texts) return entry?.texts ?? null;
  const Type = ARRAY_TYPES[entry.type], size = Type.BYTES_PER_ELEMENT;
  const steps = new Uint8Array(await inflated(planes[entry.plane]).arrayBuffer());
  const numbers = new Type(entry.length), bytes = new Uint8Array(numbers.buffer), kept = steps.length / size;
  for (let lane = 0; lane < size; lane++) {
    for (let at = 0, byte = 0; at < kept; at++) bytes[at * size + lane] = byte = (byte + steps[lane * kept + at]) & 255;
  }
  return kept === 1 ? numbers.fill(numbers[0]) : numbers;
}

// An object of planes, with each of them unpacked.
async function unpack(planes, entries) {
  const pairs = Object.entries(entries).map(async ([key, entry]) => [key, await unpackPlane(planes, entry)]);
  return Object.fromEntries(await Promise.all(pairs));
}
