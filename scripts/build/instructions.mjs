// Reads a wasm module's function bodies as instructions, each cut into bytes that say what it is and its operand.
// An instruction that is unknown here is cut wrongly, which costs size but loses no byte.

const [BLOCK, IF, BR, BR_IF, BR_TABLE, CALL, CALL_INDIRECT] = [0x02, 0x04, 0x0c, 0x0d, 0x0e, 0x10, 0x11];
const [LOCAL_GET, LOCAL_SET, LOCAL_TEE, GLOBAL_GET, TABLE_SET] = [0x20, 0x21, 0x22, 0x23, 0x26];
const [I32_LOAD, I64_LOAD, I32_STORE, I64_STORE, LAST_STORE, MEMORY_GROW] = [0x28, 0x29, 0x36, 0x37, 0x3e, 0x40];
const [I32_CONST, I64_CONST, F64_CONST, I32_ADD, I32_SUB, PREFIXED] = [0x41, 0x42, 0x44, 0x6a, 0x6b, 0xfc];
const [MEMORY_COPY, MEMORY_FILL] = [10, 11];
const CODE_SECTION = 10;

class Cursor {
  constructor(bytes, at = 0) {
    this.bytes = bytes;
    this.at = at;
  }

  get byte() {
    return this.bytes[this.at];
  }

  take(count) {
    const start = this.at;
    this.at += count;
    return this.bytes.subarray(start, this.at);
  }

  /** The bytes of the next `count` numbers. */
  numbers(count = 1) {
    const start = this.at;
    while (count > 0 && this.at < this.bytes.length) if (this.bytes[this.at++] < 128) count--;
    return this.bytes.subarray(start, this.at);
  }

  number() {
    return this.numbers().reduceRight((value, byte) => value * 128 + (byte & 127), 0);
  }

  peekNumber() {
    return new Cursor(this.bytes, this.at).number();
  }
}

/** The function bodies, without their lengths, and the bytes that come before and after them. */
export function bodiesOf(wasm) {
  const cursor = new Cursor(wasm, 8);
  while (cursor.take(1)[0] !== CODE_SECTION) {
    if (cursor.at >= wasm.length) throw new Error('the module has no code section');
    cursor.take(cursor.number());
  }
  cursor.number();
  const count = cursor.number();
  const head = wasm.subarray(0, cursor.at);
  const bodies = Array.from({ length: count }, () => cursor.take(cursor.number()));
  return { head, bodies, tail: wasm.subarray(cursor.at) };
}

/**
 * Gives `{ fixed, operand, role }` for each instruction, or `{ fixed, list, role }` where no length is usual. Operands
 * of one role tend to have like values.
 */
export function* instructionsOf(body) {
  const cursor = new Cursor(body);
  yield { fixed: [], list: cursor.numbers(1 + 2 * cursor.peekNumber()), role: 'locals' };
  while (cursor.at < body.length) yield instruction(cursor, cursor.take(1)[0]);
}

function roleOfLocal(next) {
  if (next >= I32_LOAD && next <= LAST_STORE) return next < I32_STORE ? 'pointer' : 'stored';
  return next === I32_CONST ? 'base' : 'get';
}

function instruction(cursor, code) {
  const fixed = [code];
  if (code >= I32_LOAD && code <= LAST_STORE) {
    fixed.push(...cursor.numbers());
    const isWord = [I32_LOAD, I64_LOAD, I32_STORE, I64_STORE].includes(code);
    return { fixed, operand: cursor.numbers(), role: isWord ? 'offset' : 'narrow' };
  }
  switch (code) {
    case BR:
    case BR_IF:
      return { fixed, operand: cursor.numbers(), role: 'depth' };
    case BR_TABLE:
      return { fixed, list: cursor.numbers(cursor.peekNumber() + 2), role: 'depths' };
    case CALL:
      return { fixed, operand: cursor.numbers(), role: 'call' };
    case CALL_INDIRECT:
      return { fixed, operand: cursor.numbers(2), role: 'type' };
    case LOCAL_GET:
      return { fixed, operand: cursor.numbers(), role: roleOfLocal(cursor.byte) };
    case LOCAL_SET:
      return { fixed, operand: cursor.numbers(), role: 'set' };
    case LOCAL_TEE:
      return { fixed, operand: cursor.numbers(), role: 'tee' };
    case I32_CONST:
      return {
        fixed,
        operand: cursor.numbers(),
        role: { [I32_ADD]: 'addend', [I32_SUB]: 'frame' }[cursor.byte] ?? 'constant',
      };
    case I64_CONST:
      return { fixed, list: cursor.numbers(), role: 'wide' };
    case F64_CONST:
      return { fixed, list: cursor.take(8), role: 'wide' };
    case PREFIXED:
      return { fixed: [code, ...cursor.numbers({ [MEMORY_COPY]: 3, [MEMORY_FILL]: 2 }[cursor.byte] ?? 1)] };
  }
  const hasIndex = (code >= BLOCK && code <= IF) || (code >= GLOBAL_GET && code <= TABLE_SET);
  if (hasIndex || (code > LAST_STORE && code <= MEMORY_GROW)) fixed.push(...cursor.numbers());
  return { fixed };
}
