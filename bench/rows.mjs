// The tables. A row's `id` is what the command line matches; its contenders are files in contenders/.
import { WIDTH_TABLES } from './width-rows.mjs';
import * as work from './workloads.mjs';

const FULL_KITS = ['openai-agents', 'ai', 'langchain', 'pi'];
const LOOP_ROWS = [
  { id: 'short', title: '3 turns, plain', workload: () => work.toolTurns(3) },
  { id: 'long', title: '200 turns, 2 kB tool results', workload: () => work.toolTurns(200, 2000) },
  { id: 'deltas', title: '5,000 streamed deltas, one a chunk', workload: () => work.textDeltas(5000, 1) },
  { id: 'batched', title: 'The same, 64 a chunk', workload: () => work.textDeltas(5000, 64) },
  {
    id: 'arguments',
    title: '60 kB of streamed arguments, 16 characters a delta',
    workload: () => work.argumentDeltas(60_000, 16),
  },
  {
    id: 'concurrent',
    title: '500 runs at once, 5 turns each',
    workload: () => ({ ...work.toolTurns(5), atOnce: 500 }),
    showsMemory: true,
  },
];
const [, LONG, DELTAS] = LOOP_ROWS;

const PROTOCOL_ROWS = [LONG, DELTAS].flatMap(({ id, title, workload }) =>
  ['chat', 'responses', 'anthropic', 'gemini'].map((protocol) => ({
    id: `${protocol}-${id}`,
    title: `${protocol}: ${title}`,
    workload: () => ({ ...workload(), protocol }),
  })),
);

const ADAPTER_TURNS = 20;
const adapterRow = (id, title, contenders, adapt = (workload) => workload) => ({
  id,
  title,
  contenders,
  workload: () => adapt(work.toolTurns(ADAPTER_TURNS)),
});

const HOSTS = { http: 'over loopback HTTP', chromium: 'in Chromium', workerd: 'in workerd' };
/** langchain is left out to save time: in Node it is the best peer on no row. */
const HOSTED_KITS = FULL_KITS.filter((kit) => kit !== 'langchain');
const HOST_TABLES = Object.entries(HOSTS).map(([host, where]) => ({
  id: host,
  title: `The loop, ${where}`,
  contenders: ['flyball', ...HOSTED_KITS, 'xsai'],
  lead: HOSTED_KITS,
  rows: LOOP_ROWS.map((row) => ({ ...row, host, showsMemory: row.showsMemory && host === 'http' })),
}));

/** `lead` lists the contenders whose best time is set against the first one's. `perTurn` shows a difference instead. */
export const TABLES = [
  {
    id: 'loop',
    title: 'The loop',
    rounds: 3,
    contenders: ['flyball', ...FULL_KITS, 'xsai', 'bare'],
    lead: FULL_KITS,
    rows: [
      ...LOOP_ROWS,
      {
        id: 'cold',
        title: 'Cold start: import to first answer, bundled, JSON Schema tool',
        workload: () => work.toolTurns(2),
        isCold: true,
      },
    ],
  },
  {
    id: 'features',
    title: 'Features',
    rounds: 3,
    contenders: ['flyball', 'openai-agents'],
    rows: [
      { id: 'handoff', title: 'A handoff', workload: work.handoff },
      { id: 'nested', title: 'An agent as a tool', workload: work.nestedAgent },
      { id: 'approval', title: 'An approval, through saved text', workload: work.approval },
      { id: 'session', title: 'One turn on a 1,000-item session', workload: () => work.session(1000) },
    ],
  },
  { id: 'brakes', title: 'Every brake on', rounds: 3, contenders: ['flyball', 'flyball-brakes'], rows: LOOP_ROWS },
  {
    id: 'flows',
    title: 'Flows',
    contenders: ['flyball-graph', 'langgraph'],
    rows: [{ id: 'graph', title: '1,000 steps of an empty node', workload: () => work.emptyGraph(1000) }],
  },
  {
    id: 'protocols',
    title: 'Protocols',
    rounds: 2,
    contenders: ['flyball-protocols', 'ai-protocols'],
    rows: PROTOCOL_ROWS,
  },
  {
    id: 'durable',
    title: 'Resuming',
    contenders: ['flyball-journal', 'flyball', 'openai-agents'],
    rows: [{ id: 'resume', title: 'Restore 1,000 turns and read the history', workload: () => work.resumption(1000) }],
  },
  {
    id: 'adapters',
    title: `Adapters, for each turn of ${ADAPTER_TURNS}`,
    perTurn: ADAPTER_TURNS,
    rows: [
      adapterRow('mcp', 'MCP with a cached list, against calling the client by hand', ['mcp-by-hand', 'flyball-mcp']),
      adapterRow(
        'ai-sdk',
        'An AI SDK model, against a `Model` object',
        ['model-object', 'flyball-ai-sdk'],
        work.offline,
      ),
      adapterRow('otel', "OpenTelemetry, its SDK's work included, against none", ['flyball', 'flyball-otel']),
    ],
  },
  ...WIDTH_TABLES,
  ...HOST_TABLES,
].map((table) => ({
  ...table,
  rows: table.rows.map((row) => ({ contenders: table.contenders, ...row, id: `${table.id}/${row.id}` })),
}));

export const LABELS = {
  'openai-agents': '@openai/agents',
  pi: 'pi-agent-core',
  bare: 'bare loop',
  langgraph: '@langchain/langgraph',
  'flyball-brakes': 'with every brake',
  'flyball-graph': 'flyball',
  'flyball-protocols': 'flyball',
  'ai-protocols': 'ai',
  'langchain-checkpoints': 'langchain',
  'openai-agents-testing': '@openai/agents',
  'flyball-journal': 'flyball, from a journal',
};
