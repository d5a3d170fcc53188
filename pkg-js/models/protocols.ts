import { UserError } from '../errors.js';
import { ANYTHING, BOOLEAN, checkOptions, checkValue, FUNCTION, OBJECT, type Rule } from '../options.js';
import { type HeaderOptions, isLoopback, readBaseUrl, readHeaders, readKey } from './connection.js';
import { isBrowser, readEnvironment } from './environment.js';
import { checkPrice, type Price } from './price.js';
import { ENDPOINT, type Endpoint, type ModelFetch, type Protocol, type WireModel } from './wire-model.js';

export type ModelOptions = {
  /** Defaults to the provider's `*_BASE_URL` variable, then to the provider. A query is kept, as Azure needs. */
  baseURL?: string | URL;
  /** Defaults to the provider's `*_API_KEY` variable, which is sent only to that provider or its `*_BASE_URL`. */
  apiKey?: string;
  /** Added to each request. A null value removes one of flyball's own. */
  headers?: HeaderOptions;
  fetch?: ModelFetch;
  /** USD per million tokens. `limits.costUsd` needs it. */
  price?: Price;
  /** Allows a key in a page, where anyone who opens the page can read it. */
  dangerouslyAllowBrowser?: boolean;
};

type Provider = { origin: string; keyVariables: string[]; urlVariable: string };

const OPENAI: Provider = {
  origin: 'https://api.openai.com',
  keyVariables: ['OPENAI_API_KEY'],
  urlVariable: 'OPENAI_BASE_URL',
};
const PROVIDERS: Record<Protocol, Provider> = {
  chat: OPENAI,
  responses: OPENAI,
  anthropic: {
    origin: 'https://api.anthropic.com',
    keyVariables: ['ANTHROPIC_API_KEY'],
    urlVariable: 'ANTHROPIC_BASE_URL',
  },
  gemini: {
    origin: 'https://generativelanguage.googleapis.com',
    keyVariables: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
    urlVariable: 'GOOGLE_GEMINI_BASE_URL',
  },
};

const NAME: Rule = [(value) => typeof value === 'string' && value.trim() !== '', "a model's name"];
// The first three have readers of their own, which never print the value.
const OPTION_RULES = {
  baseURL: ANYTHING,
  apiKey: ANYTHING,
  headers: ANYTHING,
  fetch: FUNCTION,
  price: OBJECT,
  dangerouslyAllowBrowser: BOOLEAN,
};

/** `standInKey` takes the place of the environment's key, under the same rule. */
export function wireModel(
  where: string,
  protocol: Protocol,
  name: string,
  options: ModelOptions = {},
  standInKey?: string,
): WireModel {
  checkValue(where, 'model', name, NAME);
  if (typeof options === 'string') throw new UserError(`${where}: the options must be an object, as in { apiKey }.`);
  checkOptions(where, options, OPTION_RULES);
  const { price, fetch, dangerouslyAllowBrowser } = options;
  checkPrice(where, price);
  const provider = PROVIDERS[protocol];
  const model = name.trim();
  const ownUrl =
    options.baseURL === undefined ? undefined : readBaseUrl(`${where}: \`baseURL\``, protocol, options.baseURL);
  const ownKey = options.apiKey === undefined ? undefined : readKey(`${where}: \`apiKey\``, options.apiKey);
  const headers = readHeaders(`${where}: \`headers\``, options.headers);
  const hasKeyHeader = Object.keys(headers).some((header) => /^authorization$|api-key$/.test(header));

  function refuseExposedKey(url: URL, key: string | undefined): void {
    // A token for the page's own backend is no secret from the page's user. One for the provider is.
    const hasKey = key || (hasKeyHeader && url.origin === provider.origin);
    if (!hasKey || dangerouslyAllowBrowser || !isBrowser() || isLoopback(url)) return;
    throw new UserError(
      `${where}: anyone who opens this page can read its API key. Call the model through your own server with ` +
        "`baseURL`, or set `dangerouslyAllowBrowser: true` if the key is the user's own.",
    );
  }

  // The environment is read for each run, not here: agents are often made before a .env file is loaded.
  function endpoint(): Endpoint {
    const { urlVariable, origin } = provider;
    const usualUrl = () => readBaseUrl(urlVariable, protocol, readEnvironment(urlVariable) ?? origin);
    const url = ownUrl ?? usualUrl();
    const isProvider = url.origin === provider.origin;
    let apiKey = ownKey;
    if (apiKey === undefined && !hasKeyHeader) {
      const variable = provider.keyVariables.find(readEnvironment);
      const key = standInKey ?? (variable && readEnvironment(variable));
      if (key && (isProvider || url.href === usualUrl().href)) apiKey = readKey(variable ?? 'The key', key);
    }
    if (isProvider && !apiKey && !hasKeyHeader && !fetch) {
      throw new UserError(
        `The model "${model}" needs a key for ${url.host}. Set ${provider.keyVariables[0]} or pass \`apiKey\`; ` +
          'for another server, pass `baseURL`.',
      );
    }
    refuseExposedKey(url, apiKey);
    return { protocol, model, baseUrl: url.href, apiKey, headers, browser: isBrowser() };
  }

  refuseExposedKey(ownUrl ?? new URL(provider.origin), ownKey);
  const made = {
    model,
    protocol,
    ...(price && { price: { ...price } }),
    ...(fetch && { fetch }),
    [ENDPOINT]: endpoint,
  };
  return made;
}

/**
 * A model on Chat Completions: OpenAI, Azure, OpenRouter, Groq, Mistral, DeepSeek, Ollama, vLLM, llama.cpp and others.
 *
 * @example openaiChat('qwen3', { baseURL: 'http://localhost:11434/v1' })
 */
export function openaiChat(model: string, options?: ModelOptions): WireModel {
  return wireModel('openaiChat', 'chat', model, options);
}

/** A model on OpenAI's Responses API. */
export function openaiResponses(model: string, options?: ModelOptions): WireModel {
  return wireModel('openaiResponses', 'responses', model, options);
}

/** A model on Anthropic's Messages API, with prompt caching on. */
export function anthropic(model: string, options?: ModelOptions): WireModel {
  return wireModel('anthropic', 'anthropic', model, options);
}

/** A model on Gemini's own API. */
export function gemini(model: string, options?: ModelOptions): WireModel {
  return wireModel('gemini', 'gemini', model, options);
}
