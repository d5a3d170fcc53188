// What the user has chosen on each page. All of it may be shared, so no key belongs here.
import { signal } from '@preact/signals';
import { SCENARIOS } from '../scenarios/catalogue';
import { BRAKE_CHOICES, DEFAULT_BRAKES } from './brakes';

export const CHOICES = {
  ...BRAKE_CHOICES,
  scenario: Object.fromEntries(Object.entries(SCENARIOS).map(([id, { title }]) => [id, title])),
  pace: { normal: 'Lifelike', fast: 'Fast', instant: 'Instant' },
  protocol: {
    openaiChat: 'Chat Completions',
    openaiResponses: 'OpenAI Responses',
    anthropic: 'Anthropic Messages',
    gemini: 'Gemini',
    tab: 'A GGUF model in this tab',
  },
};

export function scenarioDefaults(scenario = 'runaway') {
  return { scenario, pace: 'normal', ...DEFAULT_BRAKES, ...SCENARIOS[scenario].preset };
}

export const MODEL_DEFAULTS = {
  protocol: 'openaiChat',
  baseURL: '',
  model: '',
  inputPrice: '',
  outputPrice: '',
  prompt: 'What is 1234 * 5678?',
  ...DEFAULT_BRAKES,
};
export type ModelFields = typeof MODEL_DEFAULTS;

export const scenarioFields = signal(scenarioDefaults());
export const modelFields = signal(MODEL_DEFAULTS);
