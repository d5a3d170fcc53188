// docs/migration.md against both packages' declarations and the list of permitted differences.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { differences } from './differences.mjs';
import { exportsOf, membersOf, peerFile } from './harness/declarations.mjs';
import { folder } from './harness/packages.mjs';

const page = readFileSync(`${folder}../../docs/migration.md`, 'utf8');
const quoted = (text) => Array.from(text.matchAll(/`([\w-]+)`/g), (match) => match[1]);

/** The cells of each row of the first table under a heading. */
function rowsUnder(heading) {
  const [table] = page.split(`# ${heading}\n`)[1].match(/(^\|.*\n)+/m);
  return table
    .trim()
    .split('\n')
    .slice(2)
    .map((row) =>
      row
        .split('|')
        .slice(1, -1)
        .map((cell) => cell.trim()),
    );
}
const column = (heading, index) =>
  rowsUnder(heading)
    .flatMap((row) => quoted(row[index]))
    .sort();

test('the page explains exactly the permitted differences', () => {
  assert.deepEqual(column('Behaviour', 0), Object.keys(differences).sort());
});

test('every export of the peer is listed once, as present or absent, and rightly', () => {
  const [present, absent] = [[], []];
  for (const [theirs, ours] of [
    ['index', 'index'],
    ['testing/index', 'testing'],
  ]) {
    const offered = exportsOf(`${folder}../../dist/core/${ours}.d.ts`);
    for (const name of exportsOf(peerFile('agents', theirs))) (offered.includes(name) ? present : absent).push(name);
  }
  assert.deepEqual([...column('Supported', 1), ...column('Different', 0)].sort(), present.sort());
  assert.deepEqual(column('Absent', 0), absent.sort());
});

test('the declarations name every value that the peer exports', async () => {
  const declared = exportsOf(peerFile('agents', 'index'));
  assert.deepEqual(
    Object.keys(await import('@openai/agents')).filter((name) => !declared.includes(name)),
    [],
  );
});

for (const [rows, file, type, from = 'agents-core'] of [
  [['`new Agent`'], 'agent', 'AgentConfiguration'],
  [['An agent', '`new Agent`'], 'agent', 'Agent'],
  [['`asTool`'], 'agent', 'AgentToolOptions'],
  [['`tool`'], 'tool', 'StrictToolOptionsBase'],
  [['`tool`'], 'tool', 'ToolTimeoutOptions'],
  [['`tool`'], 'tool', 'ToolGuardrailOptions'],
  [['`handoff`'], 'handoff', 'HandoffConfig'],
  [['`run`'], 'run', 'SharedRunOptions'],
  [['`new Runner`', '`run`'], 'run', 'RunConfig'],
  [['`modelSettings`'], 'model', 'ModelSettings'],
  [['A result'], 'result', 'RunResultBase'],
  [['A result'], 'result', 'StreamedRunResult'],
  [['`RunContext`'], 'runContext', 'RunContext'],
  [['A `Session`'], 'memory/session', 'Session'],
  [['`new MemorySession`'], 'memory/memorySession', 'MemorySessionOptions'],
  [['`new OpenAIProvider`'], 'openaiProvider', 'OpenAIProviderOptions', 'agents-openai'],
]) {
  test(`every member of the peer's ${type} is listed`, () => {
    const listed = quoted(
      rowsUnder('Options')
        .filter(([of]) => rows.includes(of))
        .join(),
    );
    const members = membersOf(peerFile(from, file), type);
    assert.ok(members.length > 1);
    assert.deepEqual(
      members.filter((name) => !listed.includes(name)),
      [],
    );
  });
}
