import { RunContext } from './context.js';
import { AgentDirectory } from './driver/directory.js';
import { useEngine } from './driver/engine.js';
import { accepted, Records } from './driver/records.js';
import type { RunReport, RunStep } from './report.js';
import { RunState, readState } from './state.js';
import type { AgentInputItem, AnyAgent } from './types/index.js';
import { loadModules } from './wasm/index.js';

/** A saved run, read without its agents. */
export type RunInspection = {
  report: RunReport;
  history: AgentInputItem[];
  timeline: RunStep[];
  interruptions: { agent: string; tool: string; callId: string; arguments: string }[];
  /** As text, since the agent's `outputType` is not at hand. */
  finalOutput?: string;
};

function inspect(state: RunState<unknown, AnyAgent>): RunInspection {
  const { report, history, timeline, summary } = state;
  const interruptions = summary.interruptions.map(({ item, path }) => ({
    agent: state.agents.follow(path).name,
    tool: item.name,
    callId: item.callId,
    arguments: item.arguments,
  }));
  return { report, history, timeline, interruptions, finalOutput: summary.output ?? undefined };
}

/** Reads the text of `state.toString()`, from any app. */
export async function inspectState(text: string): Promise<RunInspection> {
  return inspect(await readState(text, new AgentDirectory()));
}

/** Reads the entries that a store holds for one run. */
export async function inspectJournal(entries: string[]): Promise<RunInspection> {
  await loadModules();
  const text = entries.map((entry) => `${entry}\n`).join('');
  const records = useEngine(text, (wasm) => new Records(wasm.format_version(), [wasm.journal_records(text)]));
  if (records.text().startsWith('{')) accepted(records.text());
  return inspect(new RunState(records, new AgentDirectory(), new RunContext()));
}
