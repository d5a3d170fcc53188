// Starting a run: gathering the caller's options for the loop, and tying the run to its signal, state and parent.
import { RunContext } from '../context.js';
import { UserError } from '../errors.js';
import { checkValue, isRecord, OBJECT, type Rule } from '../options.js';
import type { RunObserver } from '../report.js';
import type { Runner } from '../run.js';
import { checkRunOptions, type Settings } from '../run-options.js';
import { RunState } from '../state.js';
import type { AnyAgent, Loose } from '../types/index.js';
import { loadModules } from '../wasm/index.js';
import { AgentDirectory } from './directory.js';
import { engineFor } from './engine.js';
import { toError } from './failure.js';
import { LINK } from './link.js';
import { LiveRun } from './live-run.js';
import { knownOffer } from './offer.js';
import { Send } from './protocol.js';
import type { Answerer, Question } from './question.js';
import { listen } from './signals.js';
import { Tree } from './tree.js';
import { Watch } from './watch.js';

const GRACE_MS = 1000;
const AGENT: Rule = [(it) => (it as Loose)?.asTool, 'an Agent'];

export type Launch = {
  runner: Runner;
  agent?: AnyAgent;
  /** A new run's input, or a state to go on with. */
  input: unknown;
  options?: object;
  /** In place of an agent: `spec` goes to `src/flow`, and `answer` takes its questions. */
  flow?: { name: string; spec: object; answer: Answerer };
  /** Tells a flow's run from others with the same agent's name and input. */
  mark?: string;
  /** The state's run was lost to a trap, and is only to be saved to its session. The new run then throws this. */
  salvaged?: Error;
};

/** It waits only if the wasm is not loaded yet. */
export function launch(what: Launch): LiveRun | Promise<LiveRun> {
  const { agent, input, options = {}, flow } = what;
  if (!flow) checkValue('run', 'agent', agent, AGENT);
  checkValue('run', 'options', options, OBJECT);
  const loading = loadModules();
  if (!loading) return start(what);
  const asGiven = { ...what, input: snapshotOfInput(input), options: snapshotOf(options) };
  return unlessAborted(loading, (options as Settings).signal).then(() => start(asGiven));
}

/** The caller may fill its object in again for its next run, with another user's session. */
function snapshotOf(options: object): object {
  const snapshot = overlay({ ...options }, options);
  for (const key of ['limits', 'toolExecution', 'errorHandlers']) {
    if (isRecord(snapshot[key])) snapshot[key] = overlay({}, snapshot[key]);
  }
  return snapshot;
}

function snapshotOfInput(input: unknown): unknown {
  try {
    return typeof input !== 'object' || input instanceof RunState ? input : JSON.parse(toJson(input));
  } catch {
    // It is refused once there is a run to report that.
    return input;
  }
}

function start(what: Launch): LiveRun {
  const { runner, agent, input, options = {}, flow, salvaged } = what;
  const { given, link } = splitLink(options);
  const parent = link?.run;
  const saved = input instanceof RunState ? (input as RunState<Loose, AnyAgent>) : undefined;
  if (saved?.isRunning) throw new UserError('This state is already being run. Wait for that run to end.');
  if (link && !link.run.tree.isLive) throw new UserError('The run that these `details` came from has ended.');
  if (link && saved && saved.records !== link.run.tree.records) {
    throw new UserError("A run that is started with a tool's `details` cannot go on with a state from another run.");
  }

  const tree = parent?.tree ?? new Tree(saved?.records, salvaged && saved && engineFor(saved.records.text()));
  let refusal: number | undefined;
  let settings: Settings | undefined;
  let inputText = '';
  try {
    checkGiven(given, link);
    settings = settingsOf(runner, given, parent, saved);
    if (parent && settings.observers?.some((observer) => !tree.watch?.observers.includes(observer))) {
      throw new UserError('run: `observers` watch a whole tree of runs. Give them to the run at its top.');
    }
  } catch (error) {
    refusal = tree.keep(error);
    settings ??= settingsOf(runner, {}, parent, saved);
  }
  try {
    inputText = typeof input === 'string' ? input : toJson(saved ? saved.pendingInput : input);
  } catch (error) {
    refusal ??= tree.keep(error);
  }

  const state = saved ?? new RunState(tree.records, new AgentDirectory(agent), contextOf(settings.context, parent));
  if (saved && agent !== saved.agents.start) state.agents = new AgentDirectory(agent);
  if (saved && settings.context !== undefined) saved.runContext.context = contextOf(settings.context, parent).context;
  const records = saved && !parent ? tree.records.text() : undefined;
  state.records = tree.records;
  const run = new LiveRun(tree, runner, settings, state, flow?.answer, parent);
  // The agents of a flow speak on the flow's stream.
  run.sink ??= link?.sink;
  const observes = !parent && !salvaged && Boolean(settings.observers?.length);
  if (observes) tree.watch = new Watch(settings.observers as RunObserver[], run);
  const { store, runId = saved ? '' : newRunId(), signal, toolExecution, errorHandlers } = settings;
  const { decisions } = state.runContext;
  const rate = ownRate(settings, parent);
  const loopOptions = {
    agent: flow?.name ?? agent?.name,
    flow: flow?.spec,
    given: {
      maxTurns: forJson(settings.maxTurns),
      limits: settings.limits && limitsForJson(settings.limits, rate),
      loopDetection: forJson(settings.loopDetection),
      concurrency: forJson(toolExecution?.maxFunctionToolConcurrency),
    },
    refusal,
    salvaged: salvaged && tree.keep(salvaged),
    parent: link?.id,
    mark: what.mark,
    resume: saved?.index,
    version: saved?.records.version,
    // What is false or empty is left out, which saves writing and reading it.
    decisions: (parent && !saved) || !decisions.length ? undefined : decisions,
    handlers: errorHandlers && Object.keys(errorHandlers).filter((key) => (errorHandlers as Loose)[key]),
    isText: typeof input === 'string' || undefined,
    stream: run.sink && true,
    steps: observes || undefined,
    session: settings.session && true,
    store: store && true,
    wrapUp: settings.wrapUp,
    warnModel: settings.warnModel,
    filtersInput: settings.callModelInputFilter && true,
    formatsErrors: settings.toolErrorFormatter && true,
    tellsMissingTools: settings.toolNotFoundBehavior === 'return_error_to_model' || undefined,
    guardsBeforeApproval: toolExecution?.preApprovalInputGuardrails,
  };
  if (store) state.durable = () => ({ store, runId });
  // A durable run is saved when it is called again, and another caller may have it by now.
  else if (settings.session && !parent && !salvaged) {
    const again = { ...snapshotOf(given), stream: false };
    run.salvage = (salvaged) =>
      Object.assign(start({ ...what, input: state, options: again, salvaged }), { writing: run.writing });
  }
  run.starts = rate?.starts;
  bind(run, signal);
  tree.prepareStart(run.handle, runId, JSON.stringify(loopOptions), inputText, records);
  if (!agent || saved || parent) tree.start();
  else {
    // With a known agent the first turn begins at once, so this waits until the caller's next lines have run.
    run.pump(() => {
      run.offer = knownOffer(run, agent);
      tree.start(run.offer?.number);
    });
  }
  if (signal?.aborted) run.abort(signal.reason);
  return run;
}

/** Only the wasm can give an aborted run its state and report, so it gets a moment to arrive. */
function unlessAborted(loading: Promise<void>, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    let timer: ReturnType<typeof setTimeout>;
    const giveUp = (): void => {
      timer = setTimeout(() => reject(toError({ kind: 'aborted', cause: 0 } as Loose, [signal?.reason])), GRACE_MS);
    };
    if (signal?.aborted) giveUp();
    // The options have not been checked yet.
    signal?.addEventListener?.('abort', giveUp);
    loading
      .finally(() => {
        clearTimeout(timer);
        signal?.removeEventListener?.('abort', giveUp);
      })
      .then(resolve, reject);
  });
}

/** A tool's `details` may be the options, be spread into them, or be their `details`. */
function splitLink(options: Loose): { given: Settings; link?: Question } {
  if (!options[LINK]) return { given: options, link: options.details?.[LINK] };
  const { toolCall: _call, idempotencyKey: _key, ...given } = options;
  return { given, link: options[LINK] };
}

function checkGiven(given: Settings, link: Question | undefined): void {
  checkRunOptions(given);
  if (given.details && !link) throw new UserError("run: `details` must be the third argument of a tool's execute.");
  if (link && (given.store || given.runId)) {
    throw new UserError('run: a nested run is journaled with the run above it. Remove its `store` and `runId`.');
  }
}

function settingsOf(
  { config }: Runner,
  given: Settings,
  parent?: LiveRun,
  saved?: RunState<Loose, AnyAgent>,
): Settings {
  const settings: Loose = {};
  if (parent) {
    const { model, modelProvider, modelSettings, toolExecution } = parent.settings;
    overlay(settings, { model, modelProvider, modelSettings, toolExecution });
  } else if (saved) overlay(settings, saved.durable?.());
  overlay(overlay(settings, config), given);
  // A run's limits and observers add to its runner's.
  if (config.limits && given.limits) settings.limits = overlay({ ...config.limits }, given.limits);
  if (config.observers && given.observers) settings.observers = [...new Set([...config.observers, ...given.observers])];
  return settings;
}

/** The layer wins, except with `undefined`. */
function overlay(below: Loose, layer: Loose): Loose {
  for (const key in layer) if (layer[key] !== undefined) below[key] = layer[key];
  return below;
}

/** A shared rate limit that a run above already draws on would count each request twice. */
function ownRate({ limits }: Settings, parent: LiveRun | undefined): Loose {
  const rate = limits?.requestsPerMinute;
  for (let above = parent; above && isRecord(rate); above = above.parent) {
    if (above.settings.limits?.requestsPerMinute === rate) return null;
  }
  return rate;
}

function contextOf(given: unknown, parent: LiveRun | undefined): RunContext<Loose> {
  if (given instanceof RunContext) return given;
  return given === undefined && parent ? parent.context : new RunContext(given);
}

/** Sets up what must be undone at the exit. */
function bind(run: LiveRun, signal: AbortSignal | undefined): void {
  const { state, context, tree } = run;
  const { pendingInput } = state;
  const { input, output, tool_input, tool_output } = state.guardrailResults;
  const verdicts = [input, output, tool_input, tool_output];
  const counts = [input.length, output.length, tool_input.length, tool_output.length];
  const stopListening = signal && listen(signal, () => run.abort(signal.reason));
  const decide = (decision: object): void => tree.send(Send.decide, 0, JSON.stringify(decision));
  // V8 takes a function that is assigned where it is written for a lasting one, which keeps the run in memory.
  const unbind = (tookUp: boolean): void => {
    stopListening?.();
    if (context.onDecision === decide) context.onDecision = undefined;
    state.isRunning = false;
    if (tookUp) return;
    state.pendingInput = [...pendingInput, ...state.pendingInput];
    for (const [at, list] of verdicts.entries()) list.length = counts[at];
  };
  if (!run.parent) context.onDecision = decide;
  state.isRunning = true;
  state.pendingInput = [];
  run.onExit = unbind;
}

function toJson(input: unknown): string {
  try {
    return JSON.stringify(input) ?? 'null';
  } catch (cause) {
    throw new UserError(`The input must be JSON data (${cause}).`, undefined, cause);
  }
}

/** JSON would turn `NaN` into null, which lifts a limit, and would drop a function. Both must be refused. */
function forJson(value: unknown): unknown {
  if (value === Infinity) return null;
  if (value === null || value === undefined || Number.isFinite(value) || typeof value === 'boolean') return value;
  return typeof value === 'object' ? {} : String(value);
}

function limitsForJson(limits: Loose, rate: Loose): object {
  const values: Loose = {};
  for (const key in limits)
    values[key] = forJson(key === 'requestsPerMinute' ? (rate?.requestsPerMinute ?? rate) : limits[key]);
  return values;
}

/** Browsers have `randomUUID` only on secure pages. */
function newRunId(): string {
  return crypto.randomUUID?.() ?? crypto.getRandomValues(new Uint32Array(4)).join('-');
}
