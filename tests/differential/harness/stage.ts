// What a program is given: scripted models, and a way to run an agent that records everything observable.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Agent,
  type AgentInputItem,
  type AgentsError,
  type NonStreamRunOptions,
  OpenAIChatCompletionsModel,
  OpenAIResponsesModel,
  type RunItem,
  Runner,
  type RunResult,
  type RunState,
  type RunStreamEvent,
  run,
  type StreamedRunResult,
  type Usage,
} from '@openai/agents';
import OpenAI from 'openai';

// biome-ignore lint/suspicious/noExplicitAny: `Agent` is invariant in its parameters, so only `any` admits every agent.
export type Any = any;
type AnyAgent = Agent<Any, Any>;

export type Piece = {
  kind: 'say' | 'call' | 'refuse' | 'think' | 'fail' | 'hang';
  text?: string;
  name?: string;
  callId?: string;
  status?: number;
};

export const say = (text: string | object): Piece => ({
  kind: 'say',
  text: typeof text === 'string' ? text : JSON.stringify(text),
});
export const call = (name: string, args: string | object = {}, callId?: string): Piece => ({
  ...say(args),
  kind: 'call',
  name,
  callId,
});
export const refuse = (text: string): Piece => ({ kind: 'refuse', text });
export const think = (text: string): Piece => ({ kind: 'think', text });
export const fail = (status: number): Piece => ({ kind: 'fail', status, text: 'Scripted failure.' });
export const hang: Piece = { kind: 'hang' };

/** Compiles only if the two types are the same, which `any` is with nothing else. */
export function sameType<A, B>(
  _proof: (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : never,
): void {}

type Setup = {
  side: 'peer' | 'flyball';
  protocol: 'chat' | 'responses';
  stream: boolean;
  /** Gives the base URL of a server with these replies. */
  serve(replies: Piece[][], requests: unknown[]): string;
};
type Input<A extends AnyAgent, C> = string | AgentInputItem[] | RunState<C, A>;
type Options<A extends AnyAgent, C> = NonStreamRunOptions<C, A> & { runner?: Runner };

const snapshot = (value: unknown) => (value === undefined ? '(undefined)' : JSON.parse(JSON.stringify(value)));

export class Stage {
  readonly record = {
    runs: [] as object[],
    notes: [] as unknown[],
    hooks: [] as unknown[],
    requests: {} as Record<string, unknown[]>,
  };
  /** The names passed to `differs`. */
  readonly differences = new Set<string>();
  readonly stream: boolean;
  readonly protocol: Setup['protocol'];
  private readonly setup: Setup;
  private callCount = 0;

  constructor(setup: Setup) {
    this.setup = setup;
    this.stream = setup.stream;
    this.protocol = setup.protocol;
  }

  /** A model on the scripted server that gives these replies in order. */
  model = (...replies: (Piece | Piece[])[]): Agent['model'] => {
    const Model = this.protocol === 'chat' ? OpenAIChatCompletionsModel : OpenAIResponsesModel;
    return new Model(this.client(...replies), `m${Object.keys(this.record.requests).length}`);
  };

  /** An `openai` client for the scripted server, which gives these replies in order. */
  client = (...replies: (Piece | Piece[])[]): OpenAI => {
    const name = `m${Object.keys(this.record.requests).length + 1}`;
    const numbered = (piece: Piece) =>
      piece.kind === 'call' ? { ...piece, callId: piece.callId ?? `call_${++this.callCount}` } : piece;
    this.record.requests[name] = [];
    const script = replies.map((reply) => [reply].flat().map(numbered));
    return new OpenAI({
      baseURL: this.setup.serve(script, this.record.requests[name]),
      apiKey: 'unused',
      maxRetries: 0,
    });
  };

  /** Resolves once the newest model's first request has reached the server. */
  requested = async (): Promise<void> => {
    while (!Object.values(this.record.requests).at(-1)?.length) await sleep(2);
  };

  /** Adds values to what is compared. */
  note = (...values: unknown[]): void => {
    this.record.notes.push(values.map(snapshot));
  };

  /** A permitted difference that this program shows, with the exact value for each package. */
  differs = (name: string, actual: unknown, expected: { peer: unknown; flyball: unknown }): void => {
    this.differences.add(name);
    assert.deepEqual(actual, expected[this.setup.side]);
  };

  /** Runs the agent to its end, plain or streamed, and records the result. */
  play = async <A extends AnyAgent, C = undefined>(
    agent: A,
    input: Input<A, C>,
    options: Options<A, C> = {},
  ): Promise<RunResult<C, A>> => {
    const events: unknown[] = [];
    try {
      const result = await this.perform(agent, input, options, (event) => events.push(describeEvent(event)));
      this.record.runs.push(snapshot({ events, result: describeResult(result) }));
      return result;
    } catch (error) {
      this.record.runs.push(snapshot({ events, error: describeError(error) }));
      throw error;
    }
  };

  /** Like `play`, for a run that must fail with an error of that class. */
  fails = async <E, A extends AnyAgent, C = undefined>(
    type: abstract new (...args: Any) => E,
    agent: A,
    input: Input<A, C>,
    options?: Options<A, C>,
  ): Promise<E> => {
    const error = await this.play(agent, input, options).then(
      () => assert.fail('The run did not fail.'),
      (error) => error,
    );
    if (error instanceof type) return error;
    throw error;
  };

  /** Like `play`, but records only requests and notes: for a run whose result is a permitted difference. */
  perform = async <A extends AnyAgent, C = undefined>(
    agent: A,
    input: Input<A, C>,
    { runner, ...options }: Options<A, C> = {},
    onEvent?: (event: RunStreamEvent) => void,
  ): Promise<RunResult<C, A>> => {
    // Half of the modes listen to hooks, since a loop may take another path when nobody does.
    const chosen = runner ?? (this.protocol === 'responses' ? this.runner() : { run });
    if (!this.stream) return chosen.run(agent, input, options);
    const result: StreamedRunResult<C, A> = await chosen.run(agent, input, { ...options, stream: true });
    result.completed.catch(() => {});
    for await (const event of result) onEvent?.(event);
    await result.completed;
    return result as Any;
  };

  /** A runner whose hooks are recorded. */
  runner = (config?: ConstructorParameters<typeof Runner>[0]): Runner => {
    const runner = new Runner(config);
    this.listen(runner, 'runner');
    return runner;
  };

  /** Records the hooks of a runner or an agent. */
  listen = (source: Runner | AnyAgent, label: string): void => {
    for (const hook of ['agent_start', 'agent_end', 'agent_handoff', 'agent_tool_start', 'agent_tool_end']) {
      (source as Any).on(hook, (_context: unknown, ...args: Any[]) => {
        const brief = (arg: Any) =>
          arg?.name ?? arg?.toolCall?.callId ?? (Array.isArray(arg) ? `${arg.length} items` : arg);
        this.record.hooks.push([label, hook, ...args.map(brief)].join(' | '));
      });
    }
  };
}

function describeItem(item: RunItem): object {
  const { agent, sourceAgent, targetAgent, output } = item as Any;
  return {
    type: item.type,
    rawItem: item.rawItem,
    agent: agent?.name,
    from: sourceAgent?.name,
    to: targetAgent?.name,
    output,
  };
}

function describeUsage({
  requests,
  inputTokens,
  outputTokens,
  totalTokens,
  inputTokensDetails,
  outputTokensDetails,
  requestUsageEntries,
}: Usage): object {
  const entries = requestUsageEntries?.map((entry) => entry.totalTokens);
  return { requests, inputTokens, outputTokens, totalTokens, inputTokensDetails, outputTokensDetails, entries };
}

function describeEvent(event: RunStreamEvent): string {
  if (event.type === 'agent_updated_stream_event') return `agent ${event.agent.name}`;
  if (event.type === 'run_item_stream_event') {
    const { callId = '' } = event.item.rawItem as Any;
    return `${event.name} ${event.item.type} ${callId}`;
  }
  return `raw ${event.data.type} ${event.data.type === 'output_text_delta' ? event.data.delta : ''}`;
}

function describeResult(result: RunResult<Any, AnyAgent>): object {
  const verdicts = (results: { guardrail: unknown; output: unknown }[]) =>
    results.map(({ guardrail, output }) => ({ guardrail, output }));
  return {
    // The peer logs a warning when an unfinished run is asked for its output.
    finalOutput: result.interruptions.length > 0 ? undefined : result.finalOutput,
    input: result.input,
    history: result.history,
    output: result.output,
    newItems: result.newItems.map(describeItem),
    interruptions: result.interruptions.map(describeItem),
    lastAgent: result.lastAgent?.name,
    lastResponseId: result.lastResponseId,
    rawResponses: result.rawResponses.map(({ responseId, output, usage }) => ({
      responseId,
      output,
      tokens: usage.totalTokens,
    })),
    usage: describeUsage(result.state.usage),
    context: result.runContext.context,
    inputGuardrails: verdicts(result.inputGuardrailResults),
    outputGuardrails: verdicts(result.outputGuardrailResults),
    toolInputGuardrails: verdicts(result.toolInputGuardrailResults),
    toolOutputGuardrails: verdicts(result.toolOutputGuardrailResults),
  };
}

function describeError(error: unknown): object {
  const { name, message, error: inner, result, refusal, toolName, timeoutMs, status } = error as AgentsError & Any;
  const verdict = result && { guardrail: result.guardrail, output: result.output, agentOutput: result.agentOutput };
  return { name, message, inner: inner && describeError(inner), verdict, refusal, toolName, timeoutMs, status };
}
