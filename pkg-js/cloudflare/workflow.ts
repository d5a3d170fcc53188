import { StoreError, UserError } from '../errors.js';
import { checkValue, FUNCTION } from '../options.js';
import type { RunResult } from '../result.js';
import { checkRunOptions, type NonStreamRunOptions } from '../run-options.js';
import type { RunState } from '../state.js';
import type { Store } from '../stores/store.js';
import type { AgentInputItem, AnyAgent, Loose } from '../types/index.js';
import { type Approval, applyDecision, approvalsOf, checkDecision } from './approvals.js';
import { type FlowStarter, starterOf } from './subject.js';
import { type Duration, stepName, type WorkflowStep, WorkflowSteps } from './workflow-steps.js';

/** Answer an approval with `instance.sendEvent({ type: APPROVAL_EVENT, payload: { id, approved } })`. */
export const APPROVAL_EVENT = 'flyball-approval';

const STORE_RETRIES = 5;

export type WorkflowRunOptions<TContext = undefined, TAgent extends AnyAgent = AnyAgent> = NonStreamRunOptions<
  TContext,
  TAgent
> & {
  store: Store;
  /** Usually `event.instanceId`. */
  runId: string;
  /** Tells a person of a call that waits for them. It runs as a step, so the engine retries it if it throws. */
  onApproval?(approval: Approval): unknown;
  /** How long to wait for each decision before the instance fails. Default: 24 hours, as in Workflows. */
  approvalTimeout?: Duration;
  /** The engine's timeout for a step, past which it waits five more times. Default 30 minutes. */
  stepTimeout?: Duration;
};

/**
 * Runs an agent or a flow inside a Cloudflare Workflow: each model call and tool call is a step, and an approval is an
 * event. Call it outside any step. Whenever the engine replays the Workflow, the run goes on from its journal.
 *
 * @example
 * async run(event, step) {
 *   const options = { store: d1Store(this.env.DB), runId: event.instanceId };
 *   return (await runWorkflow(step, agent, event.payload.question, options)).finalOutput;
 * }
 */
export function runWorkflow<TAgent extends AnyAgent, TContext = undefined>(
  step: WorkflowStep,
  agent: TAgent,
  input: string | AgentInputItem[],
  given: WorkflowRunOptions<TContext, TAgent>,
): Promise<RunResult<TContext, TAgent>>;
export function runWorkflow<TResult, TContext = undefined>(
  step: WorkflowStep,
  flow: FlowStarter<TResult>,
  input: string | object,
  given: WorkflowRunOptions<TContext>,
): Promise<TResult>;
export async function runWorkflow(
  step: WorkflowStep,
  subject: AnyAgent | FlowStarter<Loose>,
  input: unknown,
  given: WorkflowRunOptions<Loose, Loose>,
): Promise<Loose> {
  const begin = starterOf('runWorkflow', subject);
  const { onApproval, approvalTimeout = '24 hours', stepTimeout = '30 minutes', ...options } = given ?? {};
  if (!options.store) throw new UserError('runWorkflow needs a `store` for the journal, such as d1Store(env.DB).');
  if (options.stream) throw new UserError('runWorkflow cannot stream, since no one reads a Workflow. Remove `stream`.');
  if (onApproval !== undefined) checkValue('runWorkflow', 'onApproval', onApproval, FUNCTION);
  checkRunOptions(options as Loose);

  const steps = new WorkflowSteps(step, stepTimeout);
  const durable = {
    ...options,
    store: steps.gate(options.store),
    observers: [...(options.observers ?? []), steps],
    signal: AbortSignal.any([steps.refusal.signal, options.signal ?? []].flat()),
  };

  async function advance(from: unknown): ReturnType<FlowStarter> {
    for (let failures = 0; ; failures++) {
      try {
        return await begin(from, durable).finally(() => steps.settle());
      } catch (error) {
        // The journal is written between steps, where the engine retries nothing.
        if (!(error instanceof StoreError) || failures === STORE_RETRIES) throw error;
        // Going on from its state would give a paused goal a new allowance.
        from = error.state?.report.reason === 'paused' ? input : (error.state ?? from);
        await step.sleep('store failed', 1000 * 2 ** failures);
      }
    }
  }

  const announced = new Set<string>();
  let result = await advance(input);
  while (result.report.reason === 'interrupted') {
    const approvals = approvalsOf(result.state);
    for (const approval of approvals) {
      if (!onApproval || announced.has(approval.id)) continue;
      announced.add(approval.id);
      await step.do(stepName(`ask ${approval.id}`), {}, async () => void (await onApproval(approval)));
    }
    await receiveDecision(step, result.state, stepName(`approval ${approvals[0].id}`), approvalTimeout);
    result = await advance(result.state);
  }
  return result;
}

/** Skips events that answer nothing: a malformed one, one sent twice, or one that the engine replays. */
async function receiveDecision(
  step: WorkflowStep,
  state: RunState<Loose, AnyAgent>,
  name: string,
  timeout: Duration,
): Promise<void> {
  for (;;) {
    const { payload } = await step.waitForEvent(name, { type: APPROVAL_EVENT, timeout });
    try {
      checkDecision(payload);
    } catch (error) {
      // The sender cannot be told, and failing the instance would throw the run away over a typo.
      console.warn(`flyball skipped a ${APPROVAL_EVENT} event. ${(error as Error).message}`);
      continue;
    }
    if (applyDecision(state, payload)) return;
  }
}
