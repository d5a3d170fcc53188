import { type Agent, type RunInspection, type RunObserver, type RunReport, type RunState, run } from 'flyball';
import type { FlowStreamEvent } from 'flyball/flows';
import type { Brakes } from '../settings/brakes';

// biome-ignore lint/suspicious/noExplicitAny: the states of agents and of flows differ only in these parameters.
export type State = RunState<any, any>;

export type Options = Pick<Brakes, 'maxTurns' | 'limits' | 'wrapUp' | 'loopDetection'> & {
  stream: true;
  signal: AbortSignal;
  observers: RunObserver[];
  errorHandlers?: { default(input: { report: RunReport }): string };
};

export type Streamed = AsyncIterable<FlowStreamEvent> & { state: State; report: RunReport; finalOutput: unknown };

/** Something to run: an agent or a flow. */
export type Job = {
  prompt: string;
  firstSpeaker: string;
  /** Begins with the prompt, or goes on from a state. */
  start(input: string | State, options: Options, rounds: number): Promise<Streamed>;
  /** What an earlier page had journaled of this run. */
  recall?(): Promise<RunInspection | undefined>;
  /** Hears of each stop. */
  onStop?(report: RunReport | undefined): void;
};

export function agentJob(agent: Agent, prompt: string): Job {
  return { prompt, firstSpeaker: agent.name, start: (input, options) => run(agent, input, options) };
}
