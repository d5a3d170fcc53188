// What `src/host` calls. The wasm is on the stack, so no code of the caller's runs here: whatever needs some
// goes to the pump of the run that it belongs to.
import type { Loose } from '../types/index.js';
import { fetchModel } from './answers/fetch.js';
import { ANSWERERS } from './answers/index.js';
import { execute, parseArguments } from './answers/tools.js';
import type { Engine } from './engine.js';
import type { LiveRun } from './live-run.js';
import type { Answerer, Question } from './question.js';
import type { Tree } from './tree.js';

function answerJson(run: LiveRun, { kind, json }: Loose, question: Question): unknown {
  return ((ANSWERERS.get(kind) ?? run.flow) as Answerer)(run, JSON.parse(json), question);
}

export class Outlet {
  constructor(
    private readonly tree: Tree,
    private readonly engine: Engine,
  ) {}

  records(bytes: Uint8Array, replaceAll: boolean): void {
    this.tree.spill(new Uint8Array(bytes).buffer, replaceAll);
  }

  wakeAt(deadline: number): void {
    this.tree.alarm.setFor(deadline);
  }

  ask(handle: number, id: number, kind: string, json: string): void {
    this.tree.runs.get(handle)?.ask(id, answerJson, { kind, json });
  }

  target(json: string): void {
    const target = JSON.parse(json);
    this.engine.target = () => target;
  }

  askFetch(handle: number, id: number, body: Uint8Array): void {
    this.tree.runs.get(handle)?.ask(id, fetchModel, { target: this.engine.target, body: new Uint8Array(body) });
  }

  askArguments(handle: number, id: number, call: number, tool: number, item: string): void {
    this.tree.runs.get(handle)?.ask(id, parseArguments, { call, tool, item });
  }

  askExecute(handle: number, id: number, call: number, key: string, room: number, timeoutMs: number): void {
    this.tree.runs.get(handle)?.ask(id, execute, { call, key, room, timeoutMs });
  }

  cancel(id: number, why: number): void {
    this.tree.questions[id]?.cancel(why);
  }

  tell(handle: number, kind: number, json: string): void {
    this.tree.runs.get(handle)?.hear(kind, JSON.parse(json));
  }

  completed(handle: number, run: number, agent: string, output: string): void {
    this.tree.runs.get(handle)?.exit({ run, agent, output, error: null, tookUp: true });
  }

  usage(handle: number, input: number, output: number, cached: number, reasoning: number, estimated: boolean): void {
    const run = this.tree.runs.get(handle);
    const counts = {
      inputTokens: input,
      outputTokens: output,
      cachedTokens: cached,
      reasoningTokens: reasoning,
      estimated,
    };
    this.tree.afterCall(() => run?.hearUsage(counts));
  }

  text(handle: number, delta: string): void {
    this.tree.runs.get(handle)?.hearText(delta);
  }

  providerEvent(handle: number, json: string): void {
    this.tree.runs.get(handle)?.hearProvider(json);
  }

  #startsOf(handle: number): number[] {
    return this.tree.runs.get(handle)?.starts ?? [];
  }

  countStarts(handle: number): number {
    return this.#startsOf(handle).length;
  }

  oldestStart(handle: number): number {
    return this.#startsOf(handle)[0];
  }

  dropStart(handle: number): void {
    this.#startsOf(handle).shift();
  }

  addStart(handle: number, start: number): void {
    this.#startsOf(handle).push(start);
  }
}
