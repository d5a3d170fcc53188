import { BOOLEAN, checkOptions, checkValue, either, FUNCTION, isRecord, OBJECT, type Rule } from '../options.js';
import { RunState } from '../state.js';
import type { AgentInputItem, AnyAgent, Awaitable, Loose, ResolvedAgentOutput } from '../types/index.js';
import { BOUND, type Flow, startFlow } from './start.js';
import { type Job, type Step, typedAnswer } from './step.js';
import type { FlowOptions, FlowResult, FlowState, FlowStep, StreamedFlowResult } from './types.js';

/** `feedback` goes to the agent with its next round. */
export type GoalVerdict = { done: boolean; feedback?: string };

export type GoalJudge<TOutput = string, TContext = Loose> = (
  round: { objective: string; finalOutput: TOutput; history: AgentInputItem[]; continuations: number },
  step: FlowStep<TContext>,
) => Awaitable<GoalVerdict | boolean>;

export type GoalOptions<TOutput = string, TContext = Loose> = FlowOptions<TContext, TOutput> & {
  /** An agent is shown the objective and the latest answer, and asked for a verdict as JSON. */
  judge: AnyAgent | GoalJudge<TOutput, TContext>;
  /** The most rounds after the first, 20 by default. Resuming a paused goal allows as many again. */
  maxContinuations?: number | null;
  /** Pauses the goal once the round in progress has been judged. `signal` would cut that round short. */
  pauseSignal?: AbortSignal;
  /** Gives up the goal whose state is passed, for good. */
  clear?: boolean;
};

export type GoalProgress<TOutput = string, TContext = Loose> = {
  /** These two are undefined if the goal waits for an approval, was cancelled, or was ended by an error handler. */
  continuations?: number;
  feedback?: string;
  /** Goes on with the same options, apart from `stream` and `pauseSignal`, and any that are given here. */
  resume(options?: Partial<GoalOptions<TOutput, TContext>>): Promise<GoalResult<TOutput, TContext>>;
  /** Gives the goal up. Resuming it afterwards does nothing. */
  clear(): Promise<GoalResult<TOutput, TContext>>;
};

export type GoalResult<TOutput = string, TContext = Loose> = FlowResult<TOutput, TContext> &
  GoalProgress<TOutput, TContext>;

type OutputOf<TAgent extends AnyAgent> = ResolvedAgentOutput<TAgent['outputType']>;

const AGENT: Rule = [(value) => Boolean((value as Loose)?.asTool), 'an Agent'];
const SIGNAL: Rule = [(value) => BOOLEAN[0]((value as Loose)?.aborted), 'an AbortSignal'];
const OBJECTIVE: Rule = [
  (value) => value instanceof RunState || (typeof value === 'string' && value.trim() !== ''),
  "some text, or a goal's state",
];
const VERDICT: Rule = [
  (value) => isRecord(value) && typeof value.done === 'boolean' && typeof (value.feedback ?? '') === 'string',
  'true, false or { done: boolean, feedback?: string }',
];

/**
 * Keeps an agent working until a judge is satisfied. If its rounds run out first, `report.reason` is `'paused'`.
 *
 * @example
 * const result = await goal(coder, 'Make the tests pass', { judge: async () => ({ done: await testsPass() }) });
 */
export function goal<TAgent extends AnyAgent, TContext = Loose>(
  agent: TAgent,
  objective: string | FlowState<TContext>,
  options: GoalOptions<OutputOf<TAgent>, TContext> & { stream?: false },
): Promise<GoalResult<OutputOf<TAgent>, TContext>>;
export function goal<TAgent extends AnyAgent, TContext = Loose>(
  agent: TAgent,
  objective: string | FlowState<TContext>,
  options: GoalOptions<OutputOf<TAgent>, TContext> & { stream: true },
): Promise<StreamedFlowResult<OutputOf<TAgent>, TContext> & GoalProgress<OutputOf<TAgent>, TContext>>;
export async function goal(agent: AnyAgent, input: Loose, given: Loose = {}): Promise<Loose> {
  checkValue('goal', 'options', given, OBJECT);
  const { judge, maxContinuations, pauseSignal, clear, ...options } = given;
  checkOptions(
    'goal',
    { agent, objective: input, judge, maxContinuations, pauseSignal, clear },
    {
      agent: AGENT,
      objective: OBJECTIVE,
      judge: either(AGENT, FUNCTION),
      maxContinuations: BOUND,
      pauseSignal: SIGNAL,
      clear: BOOLEAN,
    },
    ['agent', 'objective', 'judge'],
  );
  const judgeIsAgent = typeof judge !== 'function';

  async function askJudge({ objective, answer, history, continuations, prompt }: Job, step: Step): Promise<object> {
    if (judgeIsAgent) return step.run(judge, prompt).then(() => ({}));
    const said = await judge(
      { objective, finalOutput: await typedAnswer(agent, answer), history, continuations },
      step,
    );
    const verdict = typeof said === 'boolean' ? { done: said } : said;
    checkValue('goal', "the judge's verdict", verdict, VERDICT);
    return { done: verdict.done, feedback: verdict.feedback };
  }

  const flow: Flow = {
    spec: {
      kind: 'goal',
      bound: maxContinuations,
      objective: typeof input === 'string' ? input : null,
      judgeIsAgent,
      clear,
    },
    async work(job, step) {
      if (job.job === 'agent') return step.runOnHistory(agent);
      return { ...(await step.announce('judge', () => askJudge(job, step))), pause: pauseSignal?.aborted };
    },
    async finish(output) {
      if (!output) return {};
      const { answer, continuations, feedback } = output;
      return { finalOutput: await typedAnswer(agent, answer), continuations, feedback: feedback ?? undefined };
    },
  };
  const result = await startFlow(flow, input, options);
  const resume = (more?: object) =>
    goal(agent, result.state, { ...given, stream: false, pauseSignal: undefined, ...more });
  return Object.assign(result, { resume, clear: () => resume({ clear: true, signal: undefined }) });
}
