import { UserError } from '../errors.js';
import { ANYTHING, checkOptions, checkValue, FUNCTION, OBJECT } from '../options.js';
import { RunState } from '../state.js';
import type { Awaitable, Loose } from '../types/index.js';
import { checkValues, merge, type Reducers, type Values } from './graph-state.js';
import { BOUND, type Flow, startFlow } from './start.js';
import type { FlowOptions, FlowResult, FlowState, FlowStep, StreamedFlowResult } from './types.js';

/** The edge that leads out of a graph. */
export const END = '__end__';

export type GraphStep<TContext = Loose> = FlowStep<TContext> & {
  /** Counted from 1, across resumptions. */
  readonly number: number;
  /** How many steps may follow this one: 0 in the last. */
  readonly remainingSteps: number;
};

type Target<TName> = TName | typeof END | readonly (TName | typeof END)[];

export type GraphDefinition<TState, TName extends string = string, TContext = Loose> = {
  start: Target<NoInfer<TName>>;
  // biome-ignore lint/suspicious/noConfusingVoidType: a node that changes nothing has no return statement.
  nodes: Record<TName, (state: Readonly<TState>, step: GraphStep<TContext>) => Awaitable<Partial<TState> | void>>;
  /** What follows each node. A node that is left out leads to `END`. */
  edges?: {
    [Name in NoInfer<TName>]?:
      | Target<NoInfer<TName>>
      | ((state: Readonly<TState>) => Awaitable<Target<NoInfer<TName>>>);
  };
  /** How an update joins a key's value, in place of replacing it. They must be pure: a resume calls them again. */
  reducers?: { [Key in keyof TState]?: (current: TState[Key], update: TState[Key]) => TState[Key] };
};

export type GraphOptions<TState, TContext = Loose> = FlowOptions<TContext, TState, 'recursionLimit'> & {
  /** The most steps, 25 by default. `null` lifts it. On a resumed run it is a new total. */
  recursionLimit?: number | null;
};

/** The state after the last whole step. An error that stops the graph has it too. */
type Progress<TState> = { values: TState };

export type Graph<TState, TContext = Loose> = {
  run(
    state: TState | FlowState<TContext>,
    options?: GraphOptions<TState, TContext> & { stream?: false },
  ): Promise<FlowResult<TState, TContext> & Progress<TState>>;
  run(
    state: TState | FlowState<TContext>,
    options: GraphOptions<TState, TContext> & { stream: true },
  ): Promise<StreamedFlowResult<TState, TContext> & Partial<Progress<TState>>>;
};

/**
 * A state machine whose nodes may run agents.
 *
 * @example
 * const counter = graph<{ n: number }>({
 *   start: 'add',
 *   nodes: { add: ({ n }) => ({ n: n + 1 }) },
 *   edges: { add: ({ n }) => (n < 3 ? 'add' : END) },
 * });
 * const { finalOutput } = await counter.run({ n: 0 }, { recursionLimit: 10 });
 */
export function graph<TState extends object = Loose, TName extends string = string, TContext = Loose>(
  definition: GraphDefinition<TState, TName, TContext>,
): Graph<TState, TContext> {
  const shape = new Shape(definition as Loose);
  return {
    async run(input: Loose, given: Loose = {}): Promise<Loose> {
      checkValue('graph.run', 'options', given, OBJECT);
      const { recursionLimit: bound, ...options } = given;
      if (bound !== undefined) checkValue('graph.run', 'recursionLimit', bound, BOUND);
      for (const place of [input, given.configurable, given.limits]) refuseMisplacedLimit(place);
      if (options.session) throw new UserError('graph.run: a graph has no history. Give `session` to `step.run`.');
      if (!(input instanceof RunState)) checkValues("graph.run: the graph's state", input);
      const walk = new Walk(shape, bound);
      return startFlow(walk, input, options).catch((error) => {
        if (error?.state) Object.defineProperty(error, 'values', { value: walk.values, configurable: true });
        throw error;
      });
    },
  };
}

function refuseMisplacedLimit(place: Loose): void {
  if (place?.recursionLimit === undefined && place?.recursion_limit === undefined) return;
  throw new UserError('`recursionLimit` has no effect here. Pass it as in graph(...).run(state, { recursionLimit }).');
}

/** A definition that has been checked, with its nodes numbered. */
class Shape {
  readonly names: string[];
  readonly nodes: ((state: Values, step: GraphStep) => Loose)[];
  readonly start: number[];
  readonly edges: (number[] | ((state: Values) => unknown))[];
  readonly reducers: Reducers;
  private readonly numbers: Map<unknown, number>;

  constructor(definition: GraphDefinition<Values>) {
    refuseMisplacedLimit(definition);
    checkOptions('graph', definition, { start: ANYTHING, nodes: OBJECT, edges: OBJECT, reducers: OBJECT }, ['nodes']);
    const { start, nodes, edges = {}, reducers = {} } = definition;
    for (const [name, value] of [...Object.entries(nodes), ...Object.entries(reducers)])
      checkValue('graph', name, value, FUNCTION);
    if (Object.hasOwn(nodes, END)) throw new UserError(`graph: "${END}" is the name of END. Rename that node.`);
    this.names = Object.keys(nodes);
    this.nodes = Object.values(nodes);
    this.numbers = new Map(this.names.map((name, number) => [name, number]));
    this.reducers = new Map(Object.entries(reducers)) as Reducers;
    this.start = this.resolve('`start`', start);
    this.resolve('a key of `edges`', Object.keys(edges));
    this.edges = this.names.map((name) => {
      const edge = Object.hasOwn(edges, name) ? edges[name] : END;
      return typeof edge === 'function' ? edge : this.resolve(`the edge from "${name}"`, edge);
    });
  }

  resolve(what: string, target: unknown): number[] {
    return [target].flat().flatMap((name) => {
      const number = name === END ? [] : this.numbers.get(name);
      if (number !== undefined) return number;
      const shown = typeof name === 'string' ? JSON.stringify(name.slice(0, 80)) : `a value of type ${typeof name}`;
      throw new UserError(
        `graph: ${what} names ${shown}, which is no node. Use END or one of: ${this.names.join(', ')}.`,
      );
    });
  }
}

/** One run of a graph. It holds the state; `src/flow/graph.rs` decides what runs next. */
class Walk implements Flow {
  readonly spec: Flow['spec'];
  values?: Values;

  constructor(
    private readonly shape: Shape,
    bound: number | null | undefined,
  ) {
    const { names: nodes, start, reducers } = shape;
    const edges = shape.edges.map((edge) => (Array.isArray(edge) ? edge : null));
    this.spec = { kind: 'graph', bound, nodes, start, edges, reducers: [...reducers.keys()] };
  }

  readonly work: Flow['work'] = (job, step) => {
    if (job.job === 'advance') return this.advance(job.updates, job.routed);
    if (job.job === 'finish') return this.values;
    const [name, node] = [this.shape.names[job.node], this.shape.nodes[job.node]];
    const position = { number: job.step, remainingSteps: job.remaining ?? Infinity };
    return step.announce(name, async () => {
      const update = (await node(this.values as Values, Object.assign(step, position))) ?? {};
      checkValues(`The update from node "${name}"`, update);
      return update;
    });
  };

  readonly finish: Flow['finish'] = (output) => ({ finalOutput: output, values: output ?? this.values });

  private async advance(updates: Values[], routed: number[] | null): Promise<number[]> {
    const { shape } = this;
    this.values = merge(routed ? this.values : undefined, updates, shape.reducers);
    const next: number[][] = [];
    for (const node of routed ?? []) {
      const route = shape.edges[node] as (state: unknown) => unknown;
      next.push(shape.resolve(`the edge from "${shape.names[node]}"`, await route(this.values)));
    }
    return next.flat();
  }
}
