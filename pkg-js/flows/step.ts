import { outputOf } from '../agent.js';
import { launch } from '../driver/launch.js';
import { LINK } from '../driver/link.js';
import { toEvent } from '../driver/piece.js';
import type { Question } from '../driver/question.js';
import { UserError } from '../errors.js';
import { RunResult } from '../result.js';
import type { AnyAgent, Loose } from '../types/index.js';
import { endOf } from './held.js';
import { markOf } from './mark.js';
import type { FlowEvent, FlowStep } from './types.js';

/** A question of `src/flow`. `maxTurns` comes with those that may run agents. */
export type Job = { job: string; step: number; maxTurns: number | null; [detail: string]: Loose };

/** The options of a flow that only its agents can honour, beyond those that every nested run inherits. */
const PASSED_DOWN = [
  'callModelInputFilter',
  'toolErrorFormatter',
  'toolNotFoundBehavior',
  'outputGuardrailBlockedMessage',
] as const;

export class Step implements FlowStep {
  readonly #question: Question;
  readonly #job: Job;
  readonly #wrapUp: boolean | undefined;

  constructor(question: Question, job: Job, wrapUp: boolean | undefined) {
    this.#question = question;
    this.#job = job;
    this.#wrapUp = wrapUp;
  }

  get context(): Loose {
    return this.#question.run.context.context;
  }

  get signal(): AbortSignal {
    return this.#question.signal;
  }

  get idempotencyKey(): string {
    return this.#job.idempotencyKey;
  }

  get details(): Loose {
    return { [LINK]: this.#question };
  }

  // An arrow, so that a node can take `{ run }` apart.
  readonly run = async (agent: AnyAgent, input: unknown, given: Loose = {}): Promise<Loose> => {
    if (given.stream)
      throw new UserError('step.run: stream the flow instead. Its stream has the events of its agents.');
    const { runner, settings } = this.#question.run;
    const { maxTurns = this.#job.maxTurns, wrapUp = this.#wrapUp } = given;
    const inherited = Object.fromEntries(PASSED_DOWN.map((key) => [key, settings[key]]));
    const options = { ...inherited, ...given, maxTurns, wrapUp, details: this.details };
    const model: Loose = agent?.model;
    const mark = markOf([agent?.instructions, model?.model ?? model?.modelId], options);
    const live = await launch({ runner, agent, input, options, mark });
    return new RunResult(live.state, await endOf(live, this.#question));
  };

  /** Does `work` between two stream events, and marks the events of its agents with `node`. */
  async announce<T extends object | undefined>(node: string, work: () => Promise<T>): Promise<T> {
    const question = this.#question;
    const { sink } = question.run;
    if (!sink) return work();
    const tell = (name: FlowEvent['name'], more?: object): void => {
      if (!question.isCancelled) sink.push({ type: 'flow_event', name, node, step: this.#job.step, ...more } as Loose);
    };
    question.sink = { push: (event) => sink.push(Object.assign(toEvent(event), { node })), room: () => sink.room() };
    tell('node_started');
    const update = await work();
    tell('node_finished', this.#job.job === 'node' ? { update } : undefined);
    return update;
  }

  /** Gives an agent its turn on the flow's own history, which an input of null stands for. */
  runOnHistory(agent: AnyAgent): Promise<undefined> {
    return this.announce(agent.name, async () => void (await this.run(agent, null)));
  }
}

/** An answer as the agent's output type. It stays text if a handoff led to an agent with another type. */
export async function typedAnswer(agent: AnyAgent, text: string | null): Promise<unknown> {
  if (text === null) return undefined;
  const parsed = await outputOf(agent).parse(text);
  return parsed.ok ? parsed.value : text;
}
