// A handler that adds the provider's key to a browser's model calls.
import type { HeaderOptions } from '../models/connection.js';
import { wireModel } from '../models/protocols.js';
import { type Endpoint, endpointOf, type ModelFetch, type Protocol } from '../models/wire-model.js';
import { ANYTHING, checkOptions, FUNCTION, integerFrom, NAME, oneOf, type Rule } from '../options.js';
import type { Awaitable } from '../types/index.js';
import { DEFAULT_MAX_BODY_BYTES, Refusal, readJsonBody } from './incoming.js';
import { enforce } from './policy.js';

export type KeyProxyOptions = {
  protocol: Protocol;
  /** Called before the body is read. Only `true` lets a request through; a `Response` is sent as it is. */
  authorize: (request: Request) => Awaitable<boolean | Response>;
  /** The exact names that a client may ask for. */
  models: string[];
  /** Each request's output limit is lowered to this. Default 4,096. */
  maxOutputTokens?: number;
  /** Default 4 MiB. */
  maxBodyBytes?: number;
  /** More members that a body may have. The proxy does not look inside them. */
  allowFields?: string[];
  /** Types of provider-run tools that a client may declare, such as `web_search`. */
  allowHostedTools?: string[];
  /** This and the rest are as for a model, and have the same defaults. */
  baseURL?: string | URL;
  apiKey?: string;
  headers?: HeaderOptions;
  fetch?: ModelFetch;
};

const NAMES: Rule = [(value) => Array.isArray(value) && value.every(NAME[0]), 'an array of names'];
/** The rest can name the account, or describe an encoding that `fetch` has already undone. */
const PASSED_BACK = ['content-type', 'retry-after', 'retry-after-ms', 'x-should-retry', 'x-request-id', 'request-id'];

/**
 * Lets a page call one provider without holding its key. Give the page's model this handler's URL as `baseURL`.
 *
 * @example
 * export const POST = keyProxy({ protocol: 'anthropic', models: ['claude-haiku-4-5'], authorize: isSignedIn });
 */
export function keyProxy(options: KeyProxyOptions): (request: Request) => Promise<Response> {
  const rules: Record<string, Rule> = {
    protocol: oneOf('chat', 'responses', 'anthropic', 'gemini'),
    authorize: [FUNCTION[0], 'a function that says whether a request may spend your key'],
    models: [(value) => NAMES[0](value) && (value as string[]).length > 0, 'an array of at least one model name'],
    maxOutputTokens: integerFrom(1),
    maxBodyBytes: integerFrom(1),
    allowFields: NAMES,
    allowHostedTools: NAMES,
    baseURL: ANYTHING,
    apiKey: ANYTHING,
    headers: ANYTHING,
    fetch: FUNCTION,
  };
  checkOptions('keyProxy', options, rules, ['protocol', 'authorize', 'models']);
  const { protocol, authorize, models, baseURL, apiKey, headers, fetch: send } = options;
  const { maxOutputTokens = 4096, maxBodyBytes = DEFAULT_MAX_BODY_BYTES } = options;
  const { allowFields = [], allowHostedTools = [] } = options;
  const policy = { protocol, models: [...models], maxOutputTokens, allowFields, allowHostedTools };
  const upstream = wireModel('keyProxy', protocol, models[0], { baseURL, apiKey, headers, fetch: send });

  async function forward(request: Request): Promise<Response> {
    const verdict = await authorize(request);
    if (verdict instanceof Response) return verdict;
    if (verdict !== true) throw new Refusal(401, 'This request is not authorized to use the proxy.');
    const body = await readJsonBody(request, maxBodyBytes);
    const endpoint = endpointOf(upstream) as Endpoint;
    const url = new URL(endpoint.baseUrl);
    const route = enforce(policy, new URL(request.url).pathname, body, url);
    url.pathname = url.pathname.replace(/\/$/, '') + route;
    if (route.endsWith(':streamGenerateContent')) url.searchParams.set('alt', 'sse');
    const { signal } = request;
    const init = { method: 'POST', headers: headersFor(endpoint, url), body: encode(body), signal };
    try {
      return await relay(await (send ?? fetch)(url.href, { ...init, redirect: 'manual' }), endpoint);
    } catch {
      // What was thrown may quote the URL, and with it a key.
      throw new Refusal(signal.aborted ? 499 : 502, 'The proxy could not reach the provider.');
    }
  }

  return (request) =>
    forward(request).catch((error) => {
      if (error instanceof Refusal) return failure(error.status, error.message);
      throw error;
    });
}

/** What was checked is written anew, so that the provider cannot read a repeated key differently. */
function encode(body: object): string {
  try {
    return JSON.stringify(body);
  } catch {
    throw new Refusal(400, 'The body is nested too deeply.');
  }
}

/** None of the client's headers go on: they hold its cookies, and could pick another account or a beta feature. */
function headersFor({ protocol, apiKey, headers: own }: Endpoint, url: URL): Record<string, string> {
  const headers: Record<string, string | null> = { 'content-type': 'application/json' };
  if (protocol === 'anthropic') headers['anthropic-version'] = '2023-06-01';
  if (apiKey) {
    const isAzureKey = /\.azure(\.com|\.us|\.cn|-api\.net)$/.test(url.hostname) && !apiKey.startsWith('eyJ');
    if (protocol === 'anthropic') headers['x-api-key'] = apiKey;
    else if (protocol === 'gemini') headers['x-goog-api-key'] = apiKey;
    else if (isAzureKey) headers['api-key'] = apiKey;
    else headers.authorization = `Bearer ${apiKey}`;
  }
  const entries = Object.entries({ ...headers, ...own });
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => entry[1] !== null));
}

async function relay(response: Response, endpoint: Endpoint): Promise<Response> {
  const { status, ok } = response;
  const headers = new Headers({ 'cache-control': 'no-store, no-transform', 'x-accel-buffering': 'no' });
  for (const name of PASSED_BACK)
    if (response.headers.has(name)) headers.set(name, response.headers.get(name) as string);
  if (ok) return new Response(response.body, { status, headers });
  if (status < 400 || status === 401 || status === 403) {
    // Such a reply often quotes a part of the key.
    await response.body?.cancel();
    if (status < 400) return failure(502, "The provider answered with a redirect. Correct the proxy's `baseURL`.");
    return failure(status, "The provider refused the proxy's key.");
  }
  const hide = (text: string, secret: string): string => text.replaceAll(secret, '[hidden]');
  return new Response(secretsOf(endpoint).reduce(hide, await response.text()), { status, headers });
}

/** Short values, such as a version, are no keys. */
function secretsOf({ apiKey, headers, baseUrl }: Endpoint): string[] {
  const values = [...Object.values(headers), ...new URL(baseUrl).searchParams.values()];
  const words = values.flatMap((value) => value?.split(' ') ?? []).filter((word) => word.length >= 12);
  return apiKey ? [apiKey, ...words] : words;
}

/** In the shape that the clients of all four protocols read. */
function failure(status: number, message: string): Response {
  const headers = { 'content-type': 'application/json', ...(status === 405 && { allow: 'POST' }) };
  return new Response(JSON.stringify({ error: { type: 'proxy_error', message } }), { status, headers });
}
