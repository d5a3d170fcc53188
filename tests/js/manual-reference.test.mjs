// docs/api.md, and the tables of options that it links to, against the built package.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import * as flyball from 'flyball';
import { aisdk } from 'flyball/ai-sdk';
import { graph } from 'flyball/flows';
import { MCPServerStreamableHttp } from 'flyball/mcp';
import { openTelemetry } from 'flyball/otel';
import { keyProxy } from 'flyball/proxy';
import { listRuns, memoryStore, sqlStore } from 'flyball/stores';
import { exportsOf } from '../manual/declarations.mjs';
import { capturesOf, root, textOf } from '../manual/pages.mjs';
import { failureOf } from './support/failures.mjs';

const { Agent, AgentsError, handoff, MemorySession, OpenAIProvider, openaiChat, Runner, run, tool } = flyball;
const reference = textOf('docs/api.md');
const sections = new Map(
  reference
    .split(/^## /m)
    .slice(1)
    .map((section) => [section.split('\n', 1)[0], section]),
);
const entries = readdirSync(new URL('dist/core', root))
  .filter((file) => file.endsWith('.js'))
  .map((file) => (file === 'index.js' ? 'flyball' : `flyball/${file.slice(0, -3)}`));

const namesIn = (text, place) =>
  capturesOf(text, place).flatMap((names) => capturesOf(names, /`(?:new )?(\w+)[^`]*`/g));

test('the reference has a section for each entry point', () => {
  assert.deepEqual([...sections.keys()].sort(), entries.toSorted());
});

for (const entry of entries) {
  test(`the reference lists each export of ${entry} once, and no other`, async () => {
    const text = sections.get(entry) + (entry === 'flyball/slim' ? sections.get('flyball') : '');
    const values = Object.keys(await import(entry));
    assert.deepEqual(namesIn(text, /^\| (.*?) \|/gm).sort(), values.sort());
    // The sources, since a quick build writes no declarations.
    const source = { flyball: 'index', 'flyball/slim': 'wasm/slim' }[entry] ?? `${entry.split('/')[1]}/index`;
    const types = exportsOf(fileURLToPath(new URL(`pkg-js/${source}.ts`, root))).filter(
      (name) => !values.includes(name),
    );
    assert.deepEqual(namesIn(text, /^Types: (.*?)\.$/gms).sort(), types.sort());
  });
}

test('the reference gives the code of each error', () => {
  const listed = Array.from(reference.matchAll(/^\| `(\w+)` \| `([A-Z_]+)`/gm), ([, name, code]) => [name, code]);
  const errors = Object.entries(flyball).filter(([, value]) => value.prototype instanceof AgentsError);
  assert.deepEqual(listed.sort(), errors.map(([name, type]) => [name, new type({}).code]).sort());
});

const agent = new Agent({ name: 'A' });
const settings = (modelSettings) => agent.clone({ modelSettings });
/** What takes options, and the pages that must name them all. */
const TAKERS = {
  Agent: [(options) => agent.clone(options), 'agents'],
  Runner: [(options) => new Runner(options), 'agents', 'running'],
  run: [(options) => run(agent, 'Go', options), 'running'],
  errorHandlers: [(errorHandlers) => run(agent, 'Go', { errorHandlers }), 'running'],
  toolExecution: [(toolExecution) => new Runner({ toolExecution }), 'running'],
  limits: [(limits) => agent.asTool({ runOptions: { limits } }), 'limits'],
  tool: [tool, 'tools'],
  asTool: [(options) => agent.asTool(options), 'agents-as-tools'],
  handoff: [(options) => handoff(agent, options), 'handoffs'],
  MemorySession: [(options) => new MemorySession(options), 'sessions'],
  'a model': [(options) => openaiChat('m', options), 'models'],
  price: [(price) => openaiChat('m', { price }), 'models'],
  modelSettings: [settings, 'models'],
  retry: [(retry) => settings({ retry }), 'models'],
  backoff: [(backoff) => settings({ retry: { backoff } }), 'models'],
  OpenAIProvider: [(options) => new OpenAIProvider(options), 'models'],
  mcpConfig: [(mcpConfig) => agent.clone({ mcpConfig }), 'mcp'],
  'an MCP server': [(options) => new MCPServerStreamableHttp(options), 'mcp'],
  graph: [graph, 'flows'],
  sqlStore: [sqlStore, 'durable'],
  listRuns: [(options) => listRuns(memoryStore(), options), 'durable'],
  aisdk: [(options) => aisdk({ specificationVersion: 'v3', doGenerate() {}, doStream() {} }, options), 'ai-sdk'],
  openTelemetry: [openTelemetry, 'opentelemetry'],
  keyProxy: [keyProxy, 'browser'],
};

for (const [name, [take, ...pages]] of Object.entries(TAKERS)) {
  test(`the manual names every option of ${name}`, async () => {
    // The refusal of an unknown option lists the known ones.
    const { message } = await failureOf(Promise.resolve({ notAnOptionOfAnything: 1 }).then((options) => take(options)));
    const [, known] = message.match(/the options are (.*)\./) ?? assert.fail(message);
    const spans = pages.flatMap((page) => capturesOf(textOf(`docs/${page}.md`), /`([^`\n]+)`/g));
    const named = new Set(spans.join(' ').match(/\w+/g));
    assert.deepEqual(
      known.split(', ').filter((option) => !named.has(option)),
      [],
    );
  });
}
