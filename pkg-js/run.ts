import type { Agent } from './agent.js';
import { launch } from './driver/launch.js';
import type { LimitedRunStreamEvent } from './events.js';
import { RunHooks } from './hooks.js';
import { RunResult, StreamedRunResult } from './result.js';
import {
  checkRunConfig,
  type NonStreamRunOptions,
  type RunConfig,
  type RunLimits,
  type StreamRunOptions,
} from './run-options.js';
import type { RunState } from './state.js';
import type { AgentInputItem, AgentOutputType, AnyAgent, Loose } from './types/index.js';

type Input<TContext, TAgent extends AnyAgent> = string | AgentInputItem[] | RunState<TContext, TAgent>;

/** Runs agents under one configuration, and hears the lifecycle events of them all. */
export class Runner extends RunHooks<Loose, AgentOutputType> {
  readonly config: RunConfig;

  constructor(config: Partial<RunConfig> = {}) {
    super();
    checkRunConfig(config);
    this.config = { ...config };
  }

  run<TAgent extends Agent<Loose, Loose>, TContext = undefined>(
    agent: TAgent,
    input: Input<TContext, TAgent>,
    options?: NonStreamRunOptions<TContext, TAgent>,
  ): Promise<RunResult<TContext, TAgent>>;
  run<TAgent extends Agent<Loose, Loose>, TContext = undefined>(
    agent: TAgent,
    input: Input<TContext, TAgent>,
    options: StreamRunOptions<TContext, TAgent> & { limits: RunLimits },
  ): Promise<StreamedRunResult<TContext, TAgent, LimitedRunStreamEvent>>;
  run<TAgent extends Agent<Loose, Loose>, TContext = undefined>(
    agent: TAgent,
    input: Input<TContext, TAgent>,
    options?: StreamRunOptions<TContext, TAgent>,
  ): Promise<StreamedRunResult<TContext, TAgent>>;
  async run(agent: AnyAgent, input: unknown, options?: object): Promise<unknown> {
    const launched = launch({ runner: this, agent, input, options });
    const live = launched instanceof Promise ? await launched : launched;
    if (!live.stream) return new RunResult(live.state, await live.ended);
    await live.opened;
    return new StreamedRunResult(live);
  }
}

let defaultRunner: Runner | undefined;

/**
 * Runs an agent until it answers or is stopped. Every result and every error has a `state` and a `report`.
 *
 * @example
 * const result = await run(agent, 'Where is order 42?', { maxTurns: 5 });
 */
export function run<TAgent extends Agent<Loose, Loose>, TContext = undefined>(
  agent: TAgent,
  input: Input<TContext, TAgent>,
  options?: NonStreamRunOptions<TContext, TAgent>,
): Promise<RunResult<TContext, TAgent>>;
export function run<TAgent extends Agent<Loose, Loose>, TContext = undefined>(
  agent: TAgent,
  input: Input<TContext, TAgent>,
  options: StreamRunOptions<TContext, TAgent> & { limits: RunLimits },
): Promise<StreamedRunResult<TContext, TAgent, LimitedRunStreamEvent>>;
export function run<TAgent extends Agent<Loose, Loose>, TContext = undefined>(
  agent: TAgent,
  input: Input<TContext, TAgent>,
  options?: StreamRunOptions<TContext, TAgent>,
): Promise<StreamedRunResult<TContext, TAgent>>;
export function run(agent: AnyAgent, input: Loose, options?: Loose): Promise<unknown> {
  defaultRunner ??= new Runner();
  return defaultRunner.run(agent, input, options);
}
