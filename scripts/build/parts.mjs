// A model that is given as a plain string is a Responses model, and a page can reach it only with one of these.
const LEAD_TO_RESPONSES = [
  'openaiResponses',
  'OpenAIProvider',
  'OpenAIResponsesModel',
  'setDefaultOpenAIClient',
  'setDefaultOpenAIKey',
  'setOpenAIAPI',
];

// The parts that xtask splits off the browser's wasm, and the export or entry whose import brings each one in.
export const PARTS = {
  responses: (entry, name) => entry === 'index' && LEAD_TO_RESPONSES.includes(name),
  anthropic: (entry, name) => entry === 'index' && name === 'anthropic',
  gemini: (entry, name) => entry === 'index' && name === 'gemini',
  flows: (entry, name) => entry === 'flows' && ['graph', 'loop', 'goal'].includes(name),
};
