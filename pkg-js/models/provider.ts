import { ANYTHING, BOOLEAN, checkOptions, checkValue, FUNCTION, oneOf, STRING } from '../options.js';
import type { Awaitable, Model } from '../types/index.js';
import { readHeaders, readKey } from './connection.js';
import { readEnvironment } from './environment.js';
import { type ModelOptions, wireModel } from './protocols.js';
import type { WireModel } from './wire-model.js';

type Provider = { getModel(name?: string): Awaitable<Model | WireModel> };
type Defaults = { key?: string; api?: 'chat_completions' | 'responses'; provider?: Provider };

// On the global object, so that the ESM and CommonJS copies share them.
function defaults(): Defaults {
  const shared = globalThis as Record<symbol, Defaults | undefined>;
  const slot = Symbol.for('flyball.modelDefaults');
  if (!shared[slot]) Object.defineProperty(shared, slot, { value: {}, configurable: true });
  return shared[slot] as Defaults;
}

export type OpenAIProviderOptions = Omit<ModelOptions, 'price'> & {
  organization?: string;
  project?: string;
  useResponses?: boolean;
};

/** Turns a model's name into a model on OpenAI, or on the server at `baseURL`. */
export class OpenAIProvider {
  readonly #options: OpenAIProviderOptions;

  constructor(options: OpenAIProviderOptions = {}) {
    checkOptions('OpenAIProvider', options, {
      apiKey: ANYTHING,
      baseURL: ANYTHING,
      headers: ANYTHING,
      fetch: FUNCTION,
      dangerouslyAllowBrowser: BOOLEAN,
      organization: STRING,
      project: STRING,
      useResponses: BOOLEAN,
    });
    this.#options = { ...options };
  }

  getModel(name?: string): WireModel {
    const { key, api } = defaults();
    const { organization, project, useResponses = api !== 'chat_completions', ...options } = this.#options;
    const fromEnvironment = (variable: string) => (options.baseURL ? undefined : readEnvironment(variable));
    options.headers = {
      'openai-organization': organization ?? fromEnvironment('OPENAI_ORG_ID'),
      'openai-project': project ?? fromEnvironment('OPENAI_PROJECT_ID'),
      ...readHeaders('OpenAIProvider: `headers`', options.headers),
    };
    return wireModel('OpenAIProvider', useResponses ? 'responses' : 'chat', name || getDefaultModel(), options, key);
  }

  /** There is nothing to close: flyball keeps no connection of its own. */
  async close(): Promise<void> {}
}

/** The model of an agent that names none: `OPENAI_DEFAULT_MODEL`, or else the default of `@openai/agents`. */
export function getDefaultModel(): string {
  return readEnvironment('OPENAI_DEFAULT_MODEL')?.toLowerCase() ?? 'gpt-5.6-luna';
}

/** The provider of models that are given as plain strings. */
export function defaultModelProvider(): Provider {
  return defaults().provider ?? new OpenAIProvider();
}

export function setDefaultModelProvider(provider: Provider): void {
  checkValue('setDefaultModelProvider', 'provider.getModel', provider?.getModel, FUNCTION);
  defaults().provider = provider;
}

/** Takes the place of `OPENAI_API_KEY` for models that are given as plain strings. */
export function setDefaultOpenAIKey(key: string): void {
  defaults().key = readKey('setDefaultOpenAIKey: the key', key);
}

/** Chooses the protocol of models that are given as plain strings. */
export function setOpenAIAPI(api: 'chat_completions' | 'responses'): void {
  checkValue('setOpenAIAPI', 'api', api, oneOf('chat_completions', 'responses'));
  defaults().api = api;
}
