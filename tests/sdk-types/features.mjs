// One run for each feature. A function gives the run for one protocol, or nothing if that protocol lacks the feature.
import { tool } from 'flyball';

const object = (properties) => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});
const toolsAnswering = (execute) => [
  tool({ name: 'lookup', description: 'Finds an order', parameters: object({ id: { type: 'string' } }), execute }),
  tool({ name: 'now', description: 'The time', parameters: object({}), execute }),
];
export const TOOLS = toolsAnswering(() => 'found');

const settings = (modelSettings, name) => ({ name, agent: { modelSettings } });
const asking = (...content) => ({ input: [{ role: 'user', content }] });
const PDF = 'data:application/pdf;base64,AAAA';
const HOSTED = {
  responses: { type: 'web_search' },
  anthropic: { type: 'web_search_20250305', name: 'web_search' },
  gemini: { googleSearch: {} },
};
const OPENAI_SETTINGS = { store: false, promptCacheRetention: 'in-memory', text: { verbosity: 'low' } };
const OWN_SETTINGS = {
  chat: { ...OPENAI_SETTINGS, temperature: 0, topP: 1, frequencyPenalty: 1, presencePenalty: 1 },
  responses: {
    ...OPENAI_SETTINGS,
    truncation: 'auto',
    contextManagement: [{ type: 'compaction', compactThreshold: 9 }],
  },
  anthropic: { providerData: { metadata: { user_id: 'u' } } },
  gemini: { temperature: 0, topP: 1, frequencyPenalty: 1, presencePenalty: 1 },
};

export const FEATURES = {
  instructions: {
    agent: { instructions: 'Help' },
    input: [
      { role: 'system', content: 'Be brief' },
      { role: 'user', content: 'go' },
    ],
  },
  streaming: { options: { stream: true } },
  'no tools': { agent: { tools: [] } },
  ...Object.fromEntries(
    ['auto', 'required', 'none', 'now'].map((toolChoice) => [toolChoice, settings({ toolChoice })]),
  ),
  'one call at a time': (protocol) => protocol !== 'gemini' && settings({ parallelToolCalls: false }),
  'own settings': (protocol) => settings(OWN_SETTINGS[protocol]),
  'output limit': settings({ maxTokens: 100 }, 'gpt-5'),
  clamp: { options: { limits: { tokens: 5000 } } },
  'wrap-up': { options: { maxTurns: 2, wrapUp: true } },
  'structured output': {
    agent: {
      outputType: { type: 'json_schema', name: 'out', strict: true, schema: object({ n: { type: 'number' } }) },
    },
  },
  ...Object.fromEntries(
    ['none', 'minimal', 'medium', 'max'].map((effort) => [`effort ${effort}`, settings({ reasoning: { effort } })]),
  ),
  'thinking budget': (protocol) =>
    settings({ reasoning: { effort: 'low' } }, protocol === 'gemini' ? 'gemini-2.5-pro' : 'claude-haiku-4-5'),
  'reasoning summary': (protocol) => protocol !== 'chat' && settings({ reasoning: { summary: 'auto' } }),
  'hosted tool': (protocol) =>
    HOSTED[protocol] && {
      agent: { tools: [...TOOLS, { type: 'hosted_tool', name: 'search', providerData: HOSTED[protocol] }] },
    },
  'images and files': asking(
    { type: 'input_text', text: 'Look' },
    { type: 'input_image', image: 'data:image/png;base64,AAAA', detail: 'low' },
    { type: 'input_image', image: 'https://files.test/a.jpg' },
    { type: 'input_file', file: PDF, filename: 'a.pdf' },
    { type: 'input_file', file: 'data:text/plain;base64,aGk=' },
    { type: 'input_file', file: { id: 'file_1' } },
  ),
  'file by URL, image by id': (protocol) =>
    protocol !== 'chat' &&
    asking(
      { type: 'input_file', file: { url: 'https://files.test/a.pdf' } },
      { type: 'input_image', image: { id: 'f' } },
    ),
  audio: (protocol) => ['chat', 'gemini'].includes(protocol) && asking({ type: 'audio', audio: 'AAAA', format: 'mp3' }),
  'images and files from tools': {
    agent: {
      tools: toolsAnswering(() => [
        { type: 'text', text: 'Here' },
        { type: 'image', image: { data: new Uint8Array(3), mediaType: 'image/png' } },
        { type: 'file', file: { data: 'AAAA', mediaType: 'application/pdf', filename: 'a.pdf' } },
      ]),
    },
  },
};
