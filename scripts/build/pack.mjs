// Lays a wasm module out so that it deflates a fifth smaller. Deflate has one code table at a time, and wasm mixes
// opcodes with operands of every kind, so each kind goes to a stream of its own. What remains is a list of phrases:
// runs of instructions with blanks for the operands. pkg-js/wasm/sources/unpack.ts has the format, and undoes this.
import { bodiesOf, instructionsOf } from './instructions.mjs';

const MOST_PHRASES = 256;
const END_OF_BODY = 256;
/** The head, the tail and the list of phrases. */
const REGIONS_BEFORE_STREAMS = 3;
/** A rarer instruction is spelled out, which leaves its phrase for a common run. */
const FEWEST_USES = 12;
const MOST_SINGLE_INSTRUCTIONS = 200;
/** serde_json has a table of them, which does not deflate but is soon made again. */
const POWERS_OF_TEN = Buffer.alloc(308 * 8);
for (let power = 1; power <= 308; power++) POWERS_OF_TEN.writeDoubleLE(Number(`1e${power}`), 8 * (power - 1));

export function pack(wasm) {
  const powersAt = wasm.indexOf(POWERS_OF_TEN);
  const blanked = powersAt < 0 ? wasm : Buffer.from(wasm).fill(0, powersAt, powersAt + POWERS_OF_TEN.length);
  const { head, bodies, tail } = bodiesOf(blanked);
  const pieces = bodies.flatMap((body) => [...[...instructionsOf(body)].flatMap(piecesOf), piece([END_OF_BODY], [])]);
  const [phrases, numbers, list, streams] = [[], new Map(), [], new Map()];
  for (const { key, steps, bytes } of spellOutRare(pieces)) {
    if (!numbers.has(key)) numbers.set(key, phrases.push(steps) - 1);
    list.push(numbers.get(key));
    steps.forEach((step, place) => {
      if (typeof step === 'string') (streams.get(step) ?? streams.set(step, []).get(step)).push(bytes[place]);
    });
  }
  const names = [...streams.keys()].sort();
  const joined = joinCommonPairs(Uint8Array.from(list), phrases);
  const regions = [head, tail, joined, ...names.map((name) => Uint8Array.from(streams.get(name)))];
  const numbered = (step) =>
    typeof step === 'string' ? END_OF_BODY + REGIONS_BEFORE_STREAMS + names.indexOf(step) : step;
  return {
    packed: Buffer.concat(regions),
    layout: {
      size: wasm.length,
      powersAt,
      lengths: regions.map((region) => region.length),
      phrases: phrases.map((steps) => steps.map(numbered)),
    },
  };
}

/** Until the streams are numbered, a blank is its stream's name. */
const piece = (steps, bytes) => ({ key: steps.join(), steps, bytes });
const oneByOne = (bytes, stream) => Array.from(bytes, (byte) => piece([stream], [byte]));

function piecesOf({ fixed, operand = [], list = [], role }) {
  // The bytes of a short operand are more like those at the same place of others than like each other.
  const blanks = Array.from(operand, (_, place) =>
    operand.length > 3 ? 'wide' : `${role} ${operand.length} ${place}`,
  );
  const start = fixed.length ? [piece([...fixed, ...blanks], [...fixed, ...operand])] : [];
  return [...start, ...oneByOne(list, role)];
}

function spellOutRare(pieces) {
  const uses = new Map();
  for (const { key } of pieces) uses.set(key, (uses.get(key) ?? 0) + 1);
  const common = [...uses].filter(([, count]) => count >= FEWEST_USES).sort((a, b) => b[1] - a[1]);
  const kept = new Set([String(END_OF_BODY), ...common.slice(0, MOST_SINGLE_INSTRUCTIONS).map(([key]) => key)]);
  return pieces.flatMap((piece) => (kept.has(piece.key) ? piece : oneByOne(piece.bytes, 'rare')));
}

/** While there is room, makes a phrase of the two that gain most by it, and gives the list that uses the new ones. */
function joinCommonPairs(list, phrases) {
  while (phrases.length < MOST_PHRASES) {
    const pair = bestPair(list);
    if (!pair) break;
    const joined = phrases.push(pair.map((phrase) => ~phrase)) - 1;
    let length = 0;
    for (let at = 0; at < list.length; at++) {
      const isPair = list[at] === pair[0] && list[at + 1] === pair[1];
      list[length++] = isPair ? joined : list[at];
      if (isPair) at++;
    }
    list = list.subarray(0, length);
  }
  return list;
}

function bestPair(list) {
  const [singles, pairs] = [new Uint32Array(256), new Uint32Array(256 * 256)];
  for (let at = 1; at < list.length; at++) {
    singles[list[at]]++;
    pairs[list[at - 1] * 256 + list[at]]++;
  }
  let [best, mostBits] = [undefined, 0];
  for (let pair = 0; pair < pairs.length; pair++) {
    const count = pairs[pair];
    if (count < FEWEST_USES) continue;
    const bits = count * Math.log2((count * list.length) / singles[pair >> 8] / singles[pair & 255]);
    if (bits > mostBits) [best, mostBits] = [[pair >> 8, pair & 255], bits];
  }
  return best;
}
