// What a client may ask of each protocol. Providers have many ways to name another model or get more output, and add
// new ones, so only known members pass.
import type { Protocol } from '../models/wire-model.js';
import { isRecord } from '../options.js';
import type { Loose } from '../types/index.js';
import { Refusal } from './incoming.js';

export type Policy = {
  protocol: Protocol;
  models: string[];
  maxOutputTokens: number;
  allowFields: string[];
  allowHostedTools: string[];
};

type Body = Record<string, Loose>;

const OPENAI_FIELDS =
  'model stream tools tool_choice parallel_tool_calls temperature top_p store prompt_cache_key ' +
  'prompt_cache_retention prompt_cache_options';
const FIELDS: Record<Protocol | 'generationConfig', string> = {
  chat:
    `${OPENAI_FIELDS} messages stream_options max_tokens max_completion_tokens frequency_penalty presence_penalty ` +
    'response_format reasoning_effort verbosity stop seed',
  responses: `${OPENAI_FIELDS} input instructions max_output_tokens include reasoning text truncation`,
  anthropic:
    'model stream tools tool_choice temperature top_p top_k messages system max_tokens thinking output_config ' +
    'cache_control stop_sequences',
  gemini: 'contents systemInstruction tools toolConfig generationConfig',
  generationConfig:
    'maxOutputTokens temperature topP topK frequencyPenalty presencePenalty stopSequences seed responseMimeType ' +
    'responseJsonSchema responseSchema thinkingConfig',
};
const ROUTES = { chat: '/chat/completions', responses: '/responses', anthropic: '/messages' };
/** Anthropic takes no smaller budget for thinking. */
const LEAST_THINKING_BUDGET = 1024;

const refuse = (message: string): never => {
  throw new Refusal(400, message);
};
const quote = (name: unknown): string => (typeof name === 'string' ? JSON.stringify(name.slice(0, 100)) : 'that');

/** Makes `body` keep to the policy, or refuses it. Gives the route upstream, in which nothing is the client's own text. */
export function enforce(policy: Policy, path: string, body: Body, upstream: URL): string {
  const { protocol, maxOutputTokens } = policy;
  const { model, route } = routeOf(protocol, path, body);
  if (!policy.models.includes(model)) {
    throw new Refusal(403, `This proxy does not serve the model ${quote(model)}. It has ${policy.models.join(', ')}.`);
  }
  checkFields(body, FIELDS[protocol], policy);
  checkTools(body, policy);
  if (protocol === 'gemini') {
    body.generationConfig ??= {};
    checkFields(body.generationConfig, FIELDS.generationConfig, policy);
    cap(body.generationConfig, 'maxOutputTokens', maxOutputTokens);
  } else if (protocol === 'responses') {
    checkInput(body.input);
    cap(body, 'max_output_tokens', maxOutputTokens);
  } else if (protocol === 'anthropic') {
    fitThinking(body, cap(body, 'max_tokens', maxOutputTokens));
  } else {
    // The client must not pick the spelling: a server that does not know it would apply no limit.
    const limit = Math.min(
      cap(body, 'max_tokens', maxOutputTokens),
      cap(body, 'max_completion_tokens', maxOutputTokens),
    );
    const isOpenAI =
      /^api\.openai\.com$|\.openai\.azure\.com$/.test(upstream.hostname) || /^(o[1-9]|gpt-[5-9])/.test(model);
    body.max_tokens = isOpenAI ? undefined : limit;
    body.max_completion_tokens = isOpenAI ? limit : undefined;
  }
  return route;
}

/** Only the end of the path counts, so that the handler can be mounted anywhere. */
function routeOf(protocol: Protocol, path: string, body: Body): { model: string; route: string } {
  if (protocol !== 'gemini') {
    const route = ROUTES[protocol];
    if (path.endsWith(route)) return { model: body.model, route };
    throw new Refusal(404, `This proxy serves only ${route}.`);
  }
  const [route, model] = path.match(/\/models\/([\w.@-]+):(?:generateContent|streamGenerateContent)$/) ?? [];
  if (route) return { model, route };
  throw new Refusal(404, 'This proxy serves only /models/<model>:generateContent and :streamGenerateContent.');
}

function checkFields(object: unknown, known: string, { allowFields }: Policy): void {
  if (!isRecord(object)) refuse('The settings must be a JSON object.');
  const allowed = [...known.split(' '), ...allowFields];
  for (const field of Object.keys(object as Body)) {
    if (!allowed.includes(field))
      refuse(`This proxy does not pass on ${quote(field)}. Its \`allowFields\` can add it.`);
  }
}

/** A tool that the provider runs is billed apart from the output, and some name a model of their own. */
function checkTools({ tools = [] }: Body, { protocol, allowHostedTools }: Policy): void {
  if (!Array.isArray(tools) || !tools.every(isRecord)) refuse('`tools` must be a list of objects.');
  const own = protocol === 'gemini' ? 'functionDeclarations' : protocol === 'anthropic' ? 'custom' : 'function';
  for (const tool of tools) {
    for (const kind of protocol === 'gemini' ? Object.keys(tool) : [tool.type ?? own]) {
      if (kind === own || allowHostedTools.includes(kind)) continue;
      refuse(`This proxy does not pass on the tool type ${quote(kind)}. Its \`allowHostedTools\` can add it.`);
    }
  }
}

/** An input item can declare more tools, or read what was stored under the key's account. */
function checkInput(input: unknown): void {
  for (const item of Array.isArray(input) ? input : []) {
    if (item?.tools || item?.type === 'item_reference' || !(item?.type ?? item?.role)) {
      refuse('This proxy does not pass on input items that declare tools or refer to stored items.');
    }
  }
}

function cap(object: Body, field: string, most: number): number {
  const asked = object[field] ?? most;
  // Some servers read 0 or -1 as no limit.
  if (!Number.isInteger(asked) || asked < 1) refuse(`\`${field}\` must be an integer from 1 up.`);
  object[field] = Math.min(asked, most);
  return object[field];
}

function fitThinking(body: Body, limit: number): void {
  if (body.thinking?.budget_tokens === undefined || body.thinking.budget_tokens < limit) return;
  if (limit > LEAST_THINKING_BUDGET) body.thinking.budget_tokens = Math.max(limit >> 1, LEAST_THINKING_BUDGET);
  else body.thinking = undefined;
}
