// The tables of width: each feature at a usual size and at ten times that. A row is its id, its title, the number that
// `#` stands for there, its workload for any such number, and its contenders. The first of those is flyball.
import * as wide from './width-workloads.mjs';
import * as work from './workloads.mjs';

const { varied } = wide;
const row = (id, title, size, workload, contenders) => ({
  id,
  title,
  size,
  workload,
  ...(contenders && { contenders }),
});
const turns = (members) => (count) => varied(work.toolTurns(count, 200), members);
const offlineTurns = (members) => (count) => work.offline(turns(members)(count));
const withJsonSchema = (make, members) => (count) => varied(make(count), { usesJsonSchema: true, ...members });

const SAME_API = ['flyball', 'openai-agents'];
const ZOD_KITS = [...SAME_API, 'ai'];
/** pi has JSON Schema alone, and of the peers only it checks arguments against that. */
const CHECKS_JSON_SCHEMA = ['flyball', 'pi'];
const FASTEST = ['flyball', 'ai', 'pi'];

const WIRE = ['chat', 'responses', 'anthropic', 'gemini'].flatMap((protocol) =>
  [
    row('turns', '# turns, 2 kB tool results', 20, (count) => work.toolTurns(count, 2000)),
    row('text', '# streamed deltas', 500, (count) => work.textDeltas(count, 1)),
    row('args', '# bytes of streamed arguments', 6000, (bytes) => work.argumentDeltas(bytes, 16)),
  ]
    .filter(({ id }) => id !== 'args' || protocol !== 'gemini')
    .map(({ id, title, size, workload }) =>
      row(`${protocol}-${id}`, `${protocol}: ${title}`, size, (count) => ({ ...workload(count), protocol })),
    ),
);

const TOOLS = [
  row('zod', 'Arguments of # objects, Zod', 50, wide.largeArguments, ZOD_KITS),
  row('json-schema', 'The same, JSON Schema', 50, withJsonSchema(wide.largeArguments), CHECKS_JSON_SCHEMA),
  row('many-zod', '# tools, Zod, 3 turns', 20, wide.manyTools, ZOD_KITS),
  row('many-json-schema', 'The same, JSON Schema', 20, withJsonSchema(wide.manyTools), FASTEST),
  row(
    'fresh',
    '# Zod tools, made anew for each run',
    20,
    (n) => varied(wide.manyTools(n), { job: 'freshAgent' }),
    ZOD_KITS,
  ),
  row('parallel', '# calls in one turn', 10, wide.parallelCalls, FASTEST),
  row('output', 'A typed answer of # objects', 50, wide.structuredAnswer, ZOD_KITS),
  row('guarded', '# turns with guardrails and a hook', 10, turns({ job: 'guarded' }), SAME_API),
];

const CONTENT = [
  row('cjk-turns', '# turns, 2.5 kB of CJK a result', 20, (count) =>
    work.toolTurns(count, 25 * wide.CJK.length, wide.CJK),
  ),
  row('cjk-text', '# streamed CJK deltas', 500, (count) => work.textDeltas(count, 1, '荷物📦')),
  row('cjk-prompt', 'A prompt of # CJK characters, 3 turns', 20_000, (size) => wide.longPrompt(size, wide.CJK)),
  row('prompt', 'A prompt of # characters of code, 3 turns', 50_000, (size) =>
    wide.longPrompt(size, '\tprint("a\\\\b")\n'),
  ),
  // Ten times this is still below the 1 MB at which a result is cut.
  row('result', 'One tool result of # bytes', 90_000, (bytes) => work.toolTurns(2, bytes)),
  row('objects', 'One tool result of # objects', 200, wide.objectResult, ZOD_KITS),
  row('image', 'An image of # bytes, 3 turns', 200_000, wide.image),
  row('events', '# deltas, read as events', 500, (count) => varied(work.textDeltas(count, 1), { job: 'events' })),
  row('turn-events', '# streamed turns, read as events', 10, wide.streamedTurns),
];

const watching = (watches) => (count) => wide.streamedTurns(count, { watches });
const STATE = [
  row('memory', 'One turn on a session of # items', 100, work.session),
  row('talk', '# runs on one session', 10, wide.conversation),
  row('results', '# turns, then their items, responses and saved text', 10, wide.results),
  row('restore', 'Restoring # turns', 20, work.resumption),
  row('decisions', '# approvals at once, through saved text', 10, (n) =>
    varied(wide.parallelCalls(n), { job: 'approval' }),
  ),
  row('history', '# streamed turns, reading `history` after each', 10, watching('history')),
  row('items', 'The same, reading `newItems`', 10, watching('newItems')),
  row('relay', '# agents that hand off in a row', 10, wide.relay),
  row('experts', '# agents as tools at once', 5, wide.parallelAgents),
];

const STORES = ['flyball-stores'];
const STORED = [
  row('journal', '# turns with a journal in memory', 10, turns({ job: 'journal' }), [
    ...STORES,
    'langchain-checkpoints',
  ]),
  row('sqlite', 'The same, in SQLite', 10, turns({ job: 'journal', isSql: true }), STORES),
  { ...row('postgres', 'The same, in PostgreSQL', 10, turns({ job: 'journal' }), STORES), host: 'postgres' },
  {
    ...row('indexed-db', 'The same, in IndexedDB', 10, turns({ job: 'journal' }), ['flyball-indexed-db']),
    host: 'chromium',
  },
  row('take-up', 'Taking up a journal of # turns', 20, work.resumption, ['flyball-journal']),
  row('inspect', 'Inspecting # turns in SQLite', 20, wide.inspection, STORES),
  row('talk', '# runs on one session in SQLite', 10, (n) => varied(wide.conversation(n), { isSql: true }), STORES),
];

const OWN_FLOWS = ['flyball-graph'];
const GRAPHS = [
  row('steps', '# steps of an empty node', 100, work.emptyGraph),
  row('journal', 'The same, with a journal', 100, (steps) => varied(work.emptyGraph(steps), { isDurable: true })),
  row('fan-out', '# nodes at once', 10, (width) => wide.notes(1, width)),
  row('reducer', '# steps that add to a list', 50, (steps) => wide.notes(steps, 1)),
  row('agents', '# steps that each run an agent', 10, (n) => wide.agentFlow('agentGraph', n, n), OWN_FLOWS),
  row('rounds', 'A loop of two agents, # iterations', 5, (n) => wide.agentFlow('rounds', n, 2 * n), OWN_FLOWS),
  row('goal', 'A goal with # continuations', 10, (n) => wide.agentFlow('pursuit', n, n + 1), OWN_FLOWS),
];

const AI_SDK = ['flyball-ai-sdk', 'ai'];
const INTEROP = [
  row('mcp-turns', '# turns with an MCP tool', 20, turns(), ['flyball-mcp']),
  row(
    'mcp-list',
    '# MCP tools, listed on each of 3 turns',
    20,
    (n) => varied(wide.manyTools(n), { listsEachTurn: true }),
    ['flyball-mcp'],
  ),
  row('object', '# turns on a `Model` object', 20, offlineTurns(), ['model-object']),
  row('scripted', '# turns on a `ScriptedModel`', 20, offlineTurns({ job: 'scripted' }), [
    'flyball-testing',
    'openai-agents-testing',
  ]),
  row('language-model', '# turns on an AI SDK model', 20, offlineTurns({ job: 'languageModel' }), AI_SDK),
  row('chat-text', '`useChat`: # deltas', 500, (count) => wide.chat(0, count), AI_SDK),
  row('chat-history', '`useChat`: a request of # messages', 100, (count) => wide.chat(count, 10), AI_SDK),
  row('spans', '# turns with OpenTelemetry', 20, turns(), ['flyball-otel']),
  row('proxy', '# turns through `keyProxy`', 20, turns(), ['flyball-proxy']),
];

export const WIDTH_TABLES = [
  { id: 'wire', title: 'each protocol', contenders: ['flyball-protocols', 'ai-protocols'], rows: WIRE },
  { id: 'tools', title: 'tools and schemas', rows: TOOLS },
  { id: 'content', title: 'content and events', contenders: FASTEST, rows: CONTENT },
  { id: 'state', title: 'sessions, states and several agents', contenders: SAME_API, rows: STATE },
  { id: 'stores', title: 'stores', rows: STORED },
  { id: 'graphs', title: 'flows', contenders: ['flyball-graph', 'langgraph'], rows: GRAPHS },
  { id: 'interop', title: 'adapters', rows: INTEROP },
].map((table) => ({ ...table, id: `width-${table.id}`, title: `Width: ${table.title}`, showsGrowth: true }));
