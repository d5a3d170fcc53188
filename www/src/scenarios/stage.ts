// The scripted models and tools that scenarios are made of. The loop that runs them is the real one.
import {
  Agent,
  type AgentInputItem,
  type Model,
  type ModelRequest,
  type StreamEvent,
  type Tool,
  tool,
  Usage,
} from 'flyball';
import { assistantMessage, functionCall } from 'flyball/testing';
import { textParameters } from '../text-parameters';

export type Reply = { say?: string; calls?: [tool: string, args?: Record<string, string>][] };

/** A script sees only the request, as a model does. So it goes on rightly after a stop or a reload. */
export type Script = (seen: { results(tool: string): string[]; said: string[] }) => Reply;

type Role = { name: string; tools?: Tool[]; script: Script; bestSoFar: string };
type Prop = { name: string; parameter: string; takesMs: number; answer(argument: string): unknown };

const TIME_SCALES: Record<string, number> = { normal: 1, fast: 0.2, instant: 0 };
const THINKING_MS = 230;
const WORD_MS = 28;
const PRICE = { input: 3, output: 15 };

export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = (): void => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener('abort', abort);
      resolve();
    }, ms);
    signal?.addEventListener('abort', abort, { once: true });
  });
}

function textOf(item: AgentInputItem): string {
  if (item.type === 'function_call') return item.name + item.arguments;
  const body = item.type === 'function_call_result' ? item.output : 'content' in item ? item.content : '';
  if (typeof body === 'string') return body;
  const part = Array.isArray(body) ? body[0] : body;
  return part && 'text' in part ? part.text : '';
}

const tokensIn = (items: AgentInputItem[]): number =>
  items.reduce((total, item) => total + 4 + Math.ceil(textOf(item).length / 4), 0);

export class Stage {
  private readonly timeScale: number;

  constructor(
    pace: string,
    readonly toolTimeoutMs?: number,
  ) {
    this.timeScale = TIME_SCALES[pace];
  }

  async pause(ms: number, signal?: AbortSignal): Promise<void> {
    if (this.timeScale) await sleep(ms * this.timeScale, signal);
  }

  agent(role: Role): Agent {
    return new Agent({ name: role.name, tools: role.tools ?? [], model: this.model(role) });
  }

  /** A tool that changes nothing, so that a call which was cut short may be made again. */
  lookUp({ name, parameter, takesMs, answer }: Prop): Tool {
    return tool({
      name,
      description: `Looks up a ${parameter}.`,
      parameters: textParameters(parameter),
      timeoutMs: this.toolTimeoutMs,
      idempotent: true,
      execute: async (args, _context, { signal }) => {
        await this.pause(takesMs, signal);
        return answer((args as Record<string, string>)[parameter]);
      },
    });
  }

  // `ScriptedModel` keeps a copy of every request for tests to read, which is too much for a long run in a page.
  private model(role: Role): Model {
    const pause = this.pause.bind(this);
    return {
      price: PRICE,
      async getResponse(request) {
        await pause(THINKING_MS, request.signal);
        return respond(role, request);
      },
      async *getStreamedResponse(request): AsyncIterable<StreamEvent> {
        yield { type: 'response_started' };
        await pause(THINKING_MS, request.signal);
        const { say, output, usage } = respond(role, request);
        for (const delta of say?.match(/\S+\s*/g) ?? []) {
          yield { type: 'output_text_delta', delta };
          await pause(WORD_MS, request.signal);
        }
        yield { type: 'response_done', response: { id: '', output, usage } };
      },
    };
  }
}

function respond({ name: agent, script, bestSoFar }: Role, request: ModelRequest) {
  const input = request.input as AgentInputItem[];
  const seen = {
    results: (name: string) =>
      input.filter((item) => item.type === 'function_call_result' && item.name === name).map(textOf),
    said: input.filter((item) => 'role' in item && item.role === 'assistant').map(textOf),
  };
  const wanted = script(seen);
  const mustAnswer = request.modelSettings.toolChoice === 'none' && wanted.calls;
  const { say, calls = [] } = mustAnswer ? { say: bestSoFar } : wanted;
  const output = [
    ...(say ? [assistantMessage(say)] : []),
    ...calls.map(([name, args], index) => functionCall(name, args, { callId: `${agent}-${input.length}-${index}` })),
  ];
  const outputTokens = Math.min(tokensIn(output), request.modelSettings.maxTokens ?? Infinity);
  const inputTokens = tokensIn(input) + 20 * (request.tools.length + request.handoffs.length);
  return { say, output, usage: new Usage({ requests: 1, inputTokens, outputTokens }) };
}
