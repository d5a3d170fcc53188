// Models that take their address and credentials from an `openai` client. flyball makes the requests itself.
import { UserError } from '../errors.js';
import { checkOptions, checkValue, FUNCTION, OBJECT, oneOf, type Rule } from '../options.js';
import type { Loose, Model, ModelRequest, ModelResponse, StreamEvent } from '../types/index.js';
import { readHeaders } from './connection.js';
import type { Price } from './price.js';
import { wireModel } from './protocols.js';
import { DEFAULT_SETTINGS, type ModelFetch, type Protocol, type WireModel } from './wire-model.js';

/** An `OpenAI` or `AzureOpenAI` of the `openai` package, from version 5 on. */
export type OpenAIClient = { baseURL: string; timeout: number; maxRetries: number };

export type OpenAIChatCompletionsModelOptions = {
  /** A setting that the protocol cannot carry is always refused. */
  strictFeatureValidation?: true;
  /** USD per million tokens. `limits.costUsd` needs it. */
  price?: Price;
};

const CLIENT: Rule = [
  (value) => FUNCTION[0]((value as Loose)?.buildURL) && OBJECT[0]((value as Loose)._options),
  'a client of the `openai` package',
];
/** The methods by which a subclass of the client changes its requests. */
const REQUEST_HOOKS = ['prepareOptions', 'prepareRequest', 'buildRequest', 'authHeaders', 'fetchWithTimeout'];
const USUAL_TIMEOUT_MS = 600_000;

/** A built-in model with the type of `Model`, which programs for `@openai/agents` give to theirs. */
export class BuiltInModel implements Model, WireModel {
  declare readonly model: string;
  declare readonly protocol: Protocol;
  declare readonly price?: Price;

  /** @internal */
  constructor(model: WireModel) {
    const usual = BuiltInModel.prototype;
    if (this.getResponse !== usual.getResponse || this.getStreamedResponse !== usual.getStreamedResponse) refuseCall();
    Object.assign(this, model);
  }

  /** Throws: only a run calls a built-in model. */
  getResponse(_request: ModelRequest): Promise<ModelResponse> {
    return refuseCall();
  }

  /** Throws: only a run calls a built-in model. */
  getStreamedResponse(_request: ModelRequest): AsyncIterable<StreamEvent> {
    return refuseCall();
  }
}

function refuseCall(): never {
  throw new UserError(
    "A built-in model's getResponse and getStreamedResponse cannot be called or overridden. Give the model to an " +
      'agent, and see or change its requests with `fetch`, `callModelInputFilter` or `observers`.',
  );
}

/** `openaiChat` on the server of an `openai` client. */
export class OpenAIChatCompletionsModel extends BuiltInModel {
  constructor(client: OpenAIClient, model: string, options: OpenAIChatCompletionsModelOptions = {}) {
    checkOptions('OpenAIChatCompletionsModel', options, { strictFeatureValidation: oneOf(true), price: OBJECT });
    super(modelOnClient('OpenAIChatCompletionsModel', client, 'chat', model, options.price));
  }
}

/** `openaiResponses` on the server of an `openai` client. */
export class OpenAIResponsesModel extends BuiltInModel {
  constructor(client: OpenAIClient, model: string, options: { price?: Price } = {}) {
    checkOptions('OpenAIResponsesModel', options, { price: OBJECT });
    super(modelOnClient('OpenAIResponsesModel', client, 'responses', model, options.price));
  }
}

/** Refuses a client whose requests cannot be told from its options. */
export function checkClient(where: string, client: Loose): void {
  checkValue(where, 'client', client, CLIENT);
  const option = ['workloadIdentity', 'provider'].find((key) => client._options[key]);
  let hook: string | undefined;
  // What Azure's client overrides is done in `modelOnClient`.
  const isKnown = (link: object) => Object.hasOwn(link, 'buildURL') || (isAzure(client) && isAzureClass(link));
  for (let link = client; link && !isKnown(link); link = Object.getPrototypeOf(link)) {
    hook ??= REQUEST_HOOKS.find((name) => Object.hasOwn(link, name));
  }
  if (!option && !hook) return;
  throw new UserError(
    `${where}: flyball makes the requests itself, and cannot honour this client's \`${option ?? hook}\`. ` +
      "Do that work in the client's `fetch` option, or give it a function as `apiKey`.",
  );
}

const isAzure = (client: Loose): boolean => typeof client.apiVersion === 'string';
const isAzureClass = (link: object): boolean => Object.hasOwn(Object.getPrototypeOf(link) ?? {}, 'buildURL');

export function modelOnClient(
  where: string,
  client: Loose,
  protocol: Protocol,
  name: string,
  price?: Price,
): WireModel {
  checkClient(where, client);
  const { apiKey, defaultHeaders, dangerouslyAllowBrowser } = client._options;
  const { timeout, maxRetries } = client;
  const baseURL = new URL(client.buildURL('', null));
  if (isAzure(client) && protocol === 'chat' && !baseURL.pathname.includes('/deployments/')) {
    baseURL.pathname = `${baseURL.pathname.replace(/\/$/, '')}/deployments/${encodeURIComponent(client.deploymentName || name)}`;
  }
  const key: string = typeof apiKey === 'function' ? '' : (client.apiKey ?? '');
  const headers = {
    'openai-organization': client.organization ?? undefined,
    'openai-project': client.project ?? undefined,
    ...(isAzure(client) && key && { 'api-key': key, authorization: null }),
    ...headersOf(where, defaultHeaders),
  };
  const fetch = fetchOf(client, typeof apiKey === 'function' && !('authorization' in headers) ? apiKey : undefined);
  const made = {
    ...wireModel(where, protocol, name, { baseURL, apiKey: key, headers, fetch, price, dangerouslyAllowBrowser }),
    // The client's timeout ends with a reply's head, so it must not cut a stream that is still being written.
    [DEFAULT_SETTINGS]: (stream: boolean) => ({
      timeoutMs: stream ? Math.max(timeout, USUAL_TIMEOUT_MS) : timeout,
      stallTimeoutMs: timeout,
      retry: { maxRetries },
    }),
  };
  return made;
}

/** With `OPENAI_CUSTOM_HEADERS` set, the client holds its headers as `{ values, nulls }`. */
function headersOf(where: string, given: Loose): Record<string, string | null> {
  const source = `${where}: the client's \`defaultHeaders\``;
  if (!(given?.nulls instanceof Set)) return readHeaders(source, given ?? undefined);
  return readHeaders(source, [...given.values, ...Array.from(given.nulls, (name) => [name, null])]);
}

/** Nothing if the platform's own will do, since that one is given bytes. */
function fetchOf({ fetch: send, fetchOptions }: Loose, getKey?: () => Promise<string>): ModelFetch | undefined {
  if (send === globalThis.fetch && !fetchOptions && !getKey) return;
  return async (url, init) => {
    const headers = new Headers(init.headers);
    const key = await getKey?.();
    if (key) headers.set('authorization', `Bearer ${key}`);
    const response: Response = await send(url, { ...fetchOptions, ...init, headers });
    // The loop hides a key that a server quotes, but it never sees this one. A short one is a placeholder.
    if (!key || key.length < 8 || response.status < 400) return response;
    return new Response((await response.text()).replaceAll(key, '[redacted]'), response);
  };
}
