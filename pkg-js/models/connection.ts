import { UserError } from '../errors.js';
import type { Protocol } from './wire-model.js';

const ROUTES: Record<Protocol, RegExp> = {
  chat: /\/chat\/completions$/,
  responses: /\/responses$/,
  anthropic: /\/messages$/,
  gemini: /\/models$/,
};

// No message here repeats what it was given: a URL or a header may hold a key.

/** The URL that a protocol's route is added to. `source` names the option or variable in errors. */
export function readBaseUrl(source: string, protocol: Protocol, given: string | URL): URL {
  let url: URL | undefined;
  try {
    const text = String(given).trim();
    url = new URL(text, /^\.?\//.test(text) ? globalThis.location?.href : undefined);
  } catch {}
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new UserError(`${source} must be a URL that starts with https:// or http://.`);
  }
  if (url.username || url.password) {
    throw new UserError(`${source} cannot hold a user name or password. Use \`apiKey\` or \`headers\`.`);
  }
  // People paste the whole route, and Anthropic's and Google's own SDKs take the base without its version.
  const typed = url.pathname.replace(/\/+$/, '');
  let path = typed.replace(ROUTES[protocol], '');
  if (path === typed && !/\/v\d/.test(path)) {
    if (protocol === 'gemini') path += '/v1beta';
    else if (protocol === 'anthropic' || url.host === 'api.openai.com') path += '/v1';
  }
  url.pathname = path;
  url.hash = '';
  return url;
}

/** A key without what comes along when it is pasted: white space, invisible marks, quotes and "Bearer". */
export function readKey(source: string, given: unknown): string {
  const key =
    typeof given === 'string' &&
    given
      .replace(/[\u200b-\u200f\u2060]/g, '')
      .trim()
      .replace(/^(["'])(.*)\1$/, '$2')
      .replace(/^Bearer +/i, '');
  if (key === false || /[^!-~]/.test(key)) {
    throw new UserError(`${source} must be a string of ASCII characters with no space in it. Copy the key again.`);
  }
  return key;
}

export type HeaderOptions = Headers | [string, string][] | Record<string, string | null | undefined>;

/** Headers by lower-case name. A null stays, to switch off one of ours. */
export function readHeaders(source: string, given: HeaderOptions = {}): Record<string, string | null> {
  if (!given || typeof given !== 'object') throw new UserError(`${source} must be an object of names and values.`);
  const headers: Record<string, string | null> = {};
  for (const [name, value] of Symbol.iterator in given ? given : Object.entries(given)) {
    if (value === undefined) continue;
    const text = typeof value === 'string' ? value.trim() : value;
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw new UserError(`${source} has a name that no header can have.`);
    if (text !== null && (typeof text !== 'string' || /[^\t -~\xa0-\xff]/.test(text))) {
      throw new UserError(`${source}: the value of ${name} must be one line of Latin-1 text, or null.`);
    }
    headers[name.toLowerCase()] = text;
  }
  return headers;
}

export function isLoopback(url: URL): boolean {
  return /^((.+\.)?localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
}
