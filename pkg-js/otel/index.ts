// Spans under OpenTelemetry's conventions for generative AI.
import { type Attributes, context, type Span, SpanKind, SpanStatusCode, type Tracer, trace } from '@opentelemetry/api';
import { BOOLEAN, checkOptions } from '../options.js';
import type { RunObserver, RunStep } from '../report.js';

export type OpenTelemetryOptions = {
  /** Default: the global provider's tracer named `flyball`. */
  tracer?: Tracer;
  /** Records each tool call's arguments and result, which may hold personal data. Default false. */
  captureContent?: boolean;
};

/** The open spans of one tree of runs by step id, and `null` for those that have ended. */
type Spans = Map<string, Span | null>;

const PROVIDERS: Record<string, string> = {
  chat: 'openai',
  responses: 'openai',
  gemini: 'gcp.gemini',
  google: 'gcp.gen_ai',
  azure: 'azure.ai.openai',
  'amazon-bedrock': 'aws.bedrock',
  mistral: 'mistral_ai',
  xai: 'x_ai',
};

/** A pause, or a stop that the caller asked for, is no failure. */
const SOUND = ['ok', 'completed', 'interrupted', 'waiting', 'paused', 'aborted', 'not_run'];

/**
 * An observer that makes a span of each run, model call and tool call. One serves any number of runs.
 *
 * @example
 * await run(agent, input, { observers: [openTelemetry()] });
 */
export function openTelemetry(options: OpenTelemetryOptions = {}): RunObserver {
  checkOptions('openTelemetry', options, {
    tracer: [(it) => typeof (it as Tracer)?.startSpan === 'function', 'an OpenTelemetry Tracer'],
    captureContent: BOOLEAN,
  });
  const { tracer = trace.getTracer('flyball'), captureContent } = options;
  const trees = new WeakMap<object, Spans>();

  function spansOf(tree: object): Spans {
    if (!trees.has(tree)) trees.set(tree, new Map());
    return trees.get(tree) as Spans;
  }

  function open(step: RunStep, spans: Spans): Span {
    let span = spans.get(step.id);
    if (span) return span;
    const parent = step.parentId && spans.get(step.parentId);
    const [name, attributes] = describe(step);
    const kind = step.kind === 'model' ? SpanKind.CLIENT : SpanKind.INTERNAL;
    span = tracer.startSpan(name, { kind, attributes }, parent ? trace.setSpan(context.active(), parent) : undefined);
    spans.set(step.id, span);
    return span;
  }

  return {
    onStep(step, tree) {
      const spans = spansOf(tree);
      if (step.endMs === null) return void open(step, spans);
      // A call that was refused ends without having started. Any other such end is news of an earlier span.
      if (!spans.get(step.id) && (spans.has(step.id) || step.status !== 'not_run')) return;
      const span = open(step, spans);
      spans.set(step.id, null);
      if (span.isRecording()) recordOutcome(span, step, captureContent);
      span.end();
    },
    around: (step, work, tree) => context.with(trace.setSpan(context.active(), open(step, spansOf(tree))), work),
  };
}

function describe({ kind, name, model, protocol, callId }: RunStep): [string, Attributes] {
  if (kind === 'run')
    return [`invoke_agent ${name}`, { 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': name }];
  if (kind === 'tool') {
    const attributes = { 'gen_ai.tool.name': name, 'gen_ai.tool.call.id': callId, 'gen_ai.tool.type': 'function' };
    return [`execute_tool ${name}`, { 'gen_ai.operation.name': 'execute_tool', ...attributes }];
  }
  const operation = protocol === 'gemini' ? 'generate_content' : 'chat';
  // The AI SDK names a provider and its API together, as in `openai.responses`.
  const [provider] = (protocol ?? 'custom').split('.');
  const attributes = {
    'gen_ai.operation.name': operation,
    'gen_ai.provider.name': PROVIDERS[provider] ?? provider,
    'gen_ai.request.model': model,
    'gen_ai.agent.name': name,
  };
  return [model ? `${operation} ${model}` : operation, attributes];
}

function recordOutcome(span: Span, step: RunStep, captureContent?: boolean): void {
  const { status, usage } = step;
  span.setAttribute('flyball.status', status);
  if (usage) {
    span.setAttributes({
      'gen_ai.response.id': step.responseId || undefined,
      'gen_ai.usage.input_tokens': usage.inputTokens,
      'gen_ai.usage.output_tokens': usage.outputTokens,
      'gen_ai.usage.cache_read.input_tokens': usage.cachedTokens,
      'gen_ai.usage.reasoning.output_tokens': usage.reasoningTokens,
      'flyball.usage.estimated': usage.estimated,
      'flyball.cost_usd': step.costUsd ?? undefined,
    });
  }
  if (captureContent && step.kind === 'tool') {
    span.setAttributes({
      'gen_ai.tool.call.arguments': step.arguments,
      'gen_ai.tool.call.result': step.result ?? undefined,
    });
  }
  if (SOUND.includes(status)) return;
  // No message: an error's text often quotes the conversation.
  span.setAttribute('error.type', status).setStatus({ code: SpanStatusCode.ERROR });
}
