import { checkValue, FUNCTION, oneOf } from '../options.js';
import type { Awaitable, Model } from '../types/index.js';
import { readHeaders, readKey } from './connection.js';
import { readEnvironment } from './environment.js';
import type { OpenAIClient } from './openai-client.js';
import { type ModelOptions, wireModel } from './protocols.js';
import type { Protocol, WireModel } from './wire-model.js';

export type Provider = { getModel(name?: string): Awaitable<Model | WireModel> };
/** An `openai` client, with the code that reads it, which only programs that have one should have to load. */
export type Client = { client: OpenAIClient; model(protocol: Protocol, name: string): WireModel };
type Defaults = { key?: string; api?: 'chat_completions' | 'responses'; provider?: Provider; client?: Client };

// On the global object, so that the ESM and CommonJS copies share them.
export function defaults(): Defaults {
  const shared = globalThis as Record<symbol, Defaults | undefined>;
  const slot = Symbol.for('flyball.modelDefaults');
  if (!shared[slot]) Object.defineProperty(shared, slot, { value: {}, configurable: true });
  return shared[slot] as Defaults;
}

export type ByNameOptions = Omit<ModelOptions, 'price'> & {
  organization?: string;
  project?: string;
  useResponses?: boolean;
};

export function modelByName(name?: string, given: ByNameOptions = {}, client?: Client): WireModel {
  const { key, api, client: usualClient } = defaults();
  const { useResponses = api !== 'chat_completions', ...connection } = given;
  const [protocol, model] = [useResponses ? 'responses' : 'chat', name || getDefaultModel()] as const;
  if (Object.values(connection).every((value) => value === undefined)) client ??= usualClient;
  if (client) return client.model(protocol, model);
  const { organization, project, ...options } = connection;
  const fromEnvironment = (variable: string) => (options.baseURL ? undefined : readEnvironment(variable));
  options.headers = {
    'openai-organization': organization ?? fromEnvironment('OPENAI_ORG_ID'),
    'openai-project': project ?? fromEnvironment('OPENAI_PROJECT_ID'),
    ...readHeaders('OpenAIProvider: `headers`', options.headers),
  };
  return wireModel('OpenAIProvider', protocol, model, options, key);
}

/** The model of an agent that names none: `OPENAI_DEFAULT_MODEL`, or else the default of `@openai/agents`. */
export function getDefaultModel(): string {
  return readEnvironment('OPENAI_DEFAULT_MODEL')?.toLowerCase() ?? 'gpt-5.6-luna';
}

/** The provider of models that are given as plain strings. */
export function defaultModelProvider(): Provider {
  return defaults().provider ?? { getModel: modelByName };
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
