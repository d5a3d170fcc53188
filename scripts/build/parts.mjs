// The parts that xtask splits off the browser's wasm, and the export or entry whose import brings each one in.
export const PARTS = {
  anthropic: (entry, name) => entry === 'index' && name === 'anthropic',
  gemini: (entry, name) => entry === 'index' && name === 'gemini',
  flows: (entry, name) => entry === 'flows' && ['graph', 'loop', 'goal'].includes(name),
};
