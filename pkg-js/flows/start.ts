// What the three flows share: starting one as a run, and making its result.
import { AgentDirectory } from '../driver/directory.js';
import { launch } from '../driver/launch.js';
import { LINK } from '../driver/link.js';
import type { Ended, LiveRun } from '../driver/live-run.js';
import { GraphRecursionError, UserError } from '../errors.js';
import { checkValue, either, FUNCTION, integerFrom, oneOf, type Rule } from '../options.js';
import { RunResult, StreamedRunResult } from '../result.js';
import { Runner } from '../run.js';
import type { Settings } from '../run-options.js';
import { readState } from '../state.js';
import type { Awaitable, Loose } from '../types/index.js';
import { answerWith, endOf } from './held.js';
import { markOf } from './mark.js';
import { type Job, Step } from './step.js';
import type { FlowState } from './types.js';

export type Flow = {
  /** For `src/flow`, which takes a `bound` that is left out from the saved state, or else from its default. */
  spec: { kind: string; bound?: number | null; [detail: string]: unknown };
  /** Does one job for `src/flow`. */
  work(job: Job, step: Step): unknown;
  /** The members of the result, from the output that `src/flow` gave, if it gave one. */
  finish(output: Loose): Awaitable<{ finalOutput?: unknown }>;
};

/** Reasons whose output is the flow's own, and not an error handler's. */
const OWN_ENDINGS = ['completed', 'max_iterations', 'paused', 'cleared'];

export const BOUND: Rule = /* @__PURE__ */ either(
  /* @__PURE__ */ integerFrom(0),
  /* @__PURE__ */ oneOf(null, Infinity),
);

export async function startFlow({ spec, work, finish }: Flow, input: unknown, options: Settings): Promise<Loose> {
  const runner = new Runner();
  const { wrapUp, errorHandlers } = options;
  const live = await launch({
    runner,
    input,
    // A flow has no model of its own to wrap up with, so it must keep no budget back for that.
    options: {
      ...options,
      wrapUp: wrapUp === true ? undefined : wrapUp,
      errorHandlers: handlersOf(spec.kind, errorHandlers),
    },
    mark: options.details && markOf(spec.nodes ?? spec.agents, options),
    flow: {
      name: spec.kind,
      spec,
      answer: (_run, job, question) => answerWith(question, work(job, new Step(question, job, wrapUp))),
    },
  });
  let members: object = {};
  const ended = endOf(live, (options.details as Loose)?.[LINK]).then(async (end): Promise<Ended> => {
    const output = end.output === undefined ? undefined : JSON.parse(end.output as string);
    const isOwn = OWN_ENDINGS.includes(end.report().reason);
    const { finalOutput, ...rest } = await finish(isOwn ? output : undefined);
    members = rest;
    return { ...end, output: isOwn ? finalOutput : output };
  });
  if (!live.stream) return Object.assign(new RunResult(live.state, await ended), members);

  const settled = ended.then((end) => {
    Object.assign(result, members);
    return end;
  });
  const result = new StreamedRunResult(Object.create(live, { ended: { value: settled } }) as LiveRun);
  await live.opened;
  return result;
}

/** `run` knows no `recursionLimit` handler, so a graph's is reached through `default`. */
function handlersOf(kind: string, handlers: Loose): Loose {
  if (kind !== 'graph' || !handlers?.recursionLimit) return handlers;
  const { recursionLimit, ...others } = handlers;
  checkValue('errorHandlers', 'recursionLimit', recursionLimit, FUNCTION);
  const pick = (input: Loose) =>
    (input.error instanceof GraphRecursionError ? recursionLimit : others.default)?.(input);
  return { ...others, default: pick };
}

/** Reads what a flow's `state.toString()` wrote. */
export async function flowState<TContext = Loose>(text: string): Promise<FlowState<TContext>> {
  const state = await readState(text, new AgentDirectory());
  if (state.summary.isFlow) return state;
  throw new UserError("This is an agent's state, not a flow's. Read it with RunState.fromString(agent, text).");
}
