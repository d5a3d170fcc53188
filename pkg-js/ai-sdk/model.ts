// An AI SDK language model as a flyball model.
import { UserError } from '../errors.js';
import { checkPrice } from '../models/price.js';
import { checkOptions, checkValue, OBJECT, type Rule } from '../options.js';
import type { HostedTool, Loose, Model, ModelRequest, StreamEvent } from '../types/index.js';
import { PromptWriter, type Version } from './prompt.js';
import { ReplyGatherer, toOutput, toUsage } from './reply.js';
import { outputLimit, withThinkingInside } from './thinking.js';

/** What a provider of AI SDK 5, 6 or 7 returns, as from `openai('gpt-5')`. */
export type AiSdkLanguageModel = {
  readonly specificationVersion: 'v2' | 'v3' | 'v4';
  readonly provider: string;
  readonly modelId: string;
  doGenerate(options: Loose): PromiseLike<unknown>;
  doStream(options: Loose): PromiseLike<unknown>;
};

export type AiSdkOptions = Pick<Model, 'price'>;

const LANGUAGE_MODEL: Rule = [
  (model: Loose) => /^v[234]$/.test(model?.specificationVersion) && typeof model.doStream === 'function',
  "a language model of AI SDK 5, 6 or 7, such as openai('gpt-5') or gateway('openai/gpt-5')",
];

/**
 * Makes any of the AI SDK's language models an agent's `model`.
 *
 * @example
 * new Agent({ name: 'Helper', model: aisdk(bedrock('amazon.nova-pro-v1:0')) });
 */
export function aisdk(model: AiSdkLanguageModel, options: AiSdkOptions = {}): Model {
  checkValue('aisdk', 'model', model, LANGUAGE_MODEL);
  checkOptions('aisdk', options, { price: OBJECT });
  const { price } = options;
  checkPrice('aisdk', price);
  const { modelId, provider } = model;
  const version = Number(model.specificationVersion[1]) as Version;
  const prompts = new PromptWriter(version, provider);
  const callOf = (request: ModelRequest): object => ({
    ...toCallOptions(request, version, provider),
    prompt: prompts.write(request),
  });

  // A provider drops a setting that it lacks with a warning, which only the SDK's own loop would print.
  const warned = new Set<string>();
  const warn = (warnings: object[] = []): void => {
    for (const text of warnings.map((warning) => JSON.stringify(warning))) {
      if (!warned.has(text)) console.warn(`AI SDK warning (${provider} ${modelId}): ${text}`);
      warned.add(text);
    }
  };

  return {
    modelId,
    provider,
    price,
    retriedByDefault: true,
    ...(/anthropic|claude/.test(`${provider} ${modelId}`) && { outputLimit }),
    getRetryAdvice: ({ error }: Loose) => ({ suggested: error?.isRetryable }),

    async getResponse(request) {
      const reply: Loose = await model.doGenerate(callOf(request));
      warn(reply.warnings);
      return { output: toOutput(reply), usage: toUsage(reply.usage) as Loose, responseId: reply.response?.id };
    },

    async *getStreamedResponse(request): AsyncIterable<StreamEvent> {
      const { stream }: Loose = await model.doStream(callOf(request));
      const reader = (stream as ReadableStream).getReader();
      const gatherer = new ReplyGatherer();
      try {
        yield { type: 'response_started' };
        for (let next = await reader.read(); !next.done; next = await reader.read()) {
          const part = next.value;
          gatherer.add(part);
          if (part.type === 'stream-start') warn(part.warnings);
          if (part.type === 'text-delta') yield { type: 'output_text_delta', delta: part.delta };
          else if (part.type === 'reasoning-delta') yield { type: 'reasoning_delta', delta: part.delta };
          else yield { type: 'model', event: part };
        }
      } finally {
        reader.cancel().catch(() => {});
      }
      const reply = gatherer.finish();
      const response = { id: reply.response?.id ?? '', output: toOutput(reply), usage: toUsage(reply.usage) as Loose };
      yield { type: 'response_done', response };
    },
  };
}

function toCallOptions(request: ModelRequest, version: Version, provider: string): object {
  const {
    temperature,
    topP,
    frequencyPenalty,
    presencePenalty,
    maxTokens,
    toolChoice,
    reasoning,
    providerData,
    ...rest
  } = request.isClamped ? withThinkingInside(request.modelSettings) : request.modelSettings;
  const { timeoutMs: _call, stallTimeoutMs: _stall, retry: _retry, ...others } = rest;
  const { effort, ...otherReasoning } = reasoning ?? {};
  const unsupported = { ...others, ...otherReasoning, ...(version < 4 && { effort }), prompt: request.prompt };
  for (const [name, value] of Object.entries(unsupported)) {
    if (value === undefined || value === null) continue;
    throw new UserError(
      `aisdk: the setting \`${name}\` has no form common to AI SDK providers. ` +
        "Use the provider's own, in modelSettings.providerData.providerOptions.",
    );
  }
  const marked = request.tools.find((tool) => tool.type === 'function' && tool.providerData);
  if (marked) throw new UserError(`aisdk: the \`providerData\` of tool '${marked.name}' cannot be sent. Remove it.`);
  const { outputType: output } = request;
  // Strict schemas are OpenAI's kind. Anthropic takes only a few such tools, and the run checks arguments anyway.
  const hasStrict = /^(openai|azure)\./.test(provider);
  const declare = (name: string, description: string, inputSchema: object, strict: boolean): object => {
    return { type: 'function', name, description, inputSchema, ...(hasStrict && { strict }) };
  };
  const tools = [
    ...request.tools.map((tool) =>
      tool.type === 'function'
        ? declare(tool.name, tool.description, tool.parameters, tool.strict)
        : declareHosted(tool, version),
    ),
    ...request.handoffs.map((it) => declare(it.toolName, it.toolDescription, it.inputJsonSchema, it.strictJsonSchema)),
  ];
  const isMode = /^(auto|required|none)$/.test(toolChoice ?? 'auto');
  return {
    temperature,
    topP,
    frequencyPenalty,
    presencePenalty,
    reasoning: effort ?? undefined,
    ...providerData,
    // After the caller's own options, since a budget's clamp comes as `maxTokens`.
    ...(maxTokens && { maxOutputTokens: Math.min(maxTokens, providerData?.maxOutputTokens ?? maxTokens) }),
    ...(tools.length && {
      tools,
      toolChoice: isMode ? { type: toolChoice ?? 'auto' } : { type: 'tool', toolName: toolChoice },
    }),
    ...(output !== 'text' && { responseFormat: { type: 'json', name: output.name, schema: output.schema } }),
    abortSignal: request.signal,
  };
}

function declareHosted({ name, providerData }: HostedTool, version: Version): object {
  const { id, args = {} } = providerData ?? {};
  if (typeof id === 'string') return { type: version === 2 ? 'provider-defined' : 'provider', id, name, args };
  throw new UserError(
    `aisdk: the hosted tool '${name}' needs \`providerData: { id, args }\`, as the AI SDK's provider tools have.`,
  );
}
