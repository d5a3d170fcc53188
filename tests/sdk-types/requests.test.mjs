// Records the bodies that flyball sends for each feature, and has tsc check them against the official SDKs' types.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { Agent, anthropic, gemini, openaiChat, openaiResponses, run } from 'flyball';
import { FEATURES, TOOLS } from './features.mjs';

const MODELS = { chat: openaiChat, responses: openaiResponses, anthropic, gemini };
const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const fixture = (file) => JSON.parse(readFileSync(path(`../fixtures/wire/${file}`), 'utf8'));

async function record(protocol, responses, { name = 'test-model', input = 'go', agent, options }) {
  const bodies = [];
  async function fetch(_, init) {
    const { body, ...head } = responses[bodies.push(JSON.parse(init.body)) - 1] ?? { status: 400, body: 'enough' };
    return new Response(body, head);
  }
  const model = MODELS[protocol](name, { baseURL: 'http://127.0.0.1:9/v1', fetch });
  let history;
  try {
    const result = await run(new Agent({ name: 'Agent', model, tools: TOOLS, ...agent }), input, options);
    await result.completed;
    history = result.history;
  } catch (error) {
    // A wrap-up turn that fails ends as the limit that it served.
    if (!error.message.endsWith('enough') && !options?.wrapUp) throw error;
  }
  return { bodies, history };
}

function typeErrors(name, protocol, labelled) {
  const declarations = labelled.map(
    ([label, body], index) => `// ${label}\nexport const body${index}: Body['${protocol}'] = ${JSON.stringify(body)};`,
  );
  const file = path(`node_modules/.bodies/${name}.ts`);
  mkdirSync(path('node_modules/.bodies'), { recursive: true });
  writeFileSync(file, ["import type { Body } from '../../body.js';", ...declarations].join('\n'));
  const flags = ['--ignoreConfig', '--noEmit', '--strict', '--skipLibCheck', '--module', 'preserve'];
  const tsc = spawnSync(process.execPath, [path('../../node_modules/typescript/bin/tsc'), ...flags, file]);
  return tsc.status === 0 ? '' : `tsc failed: ${tsc.stdout}${tsc.stderr}`.slice(0, 3000);
}

/** Histories that each protocol's fixtures make. Those with a dialect of their own cannot fit their maker's types. */
const histories = [];
const DIALECTS = /^chat-.*(reasoning|mistral|gemini|signature)|-hosted-|-citations|-server-tool-|-around-/;
for (const file of readdirSync(path('../fixtures/wire')).filter((name) => name.endsWith('.json'))) {
  const { protocol, responses, stream, expect } = fixture(file);
  if (expect.rejects) continue;
  const { history } = await record(protocol, responses, { options: { stream } });
  histories.push({ file, maker: protocol, history });
}

for (const protocol of Object.keys(MODELS)) {
  test(`${protocol}: each feature`, async () => {
    const labelled = [];
    const twoCalls = fixture(`${protocol}-plain.json`).responses.slice(0, 1);
    for (const [feature, given] of Object.entries(FEATURES)) {
      const setup = typeof given === 'function' ? given(protocol) : given;
      if (!setup) continue;
      const { bodies } = await record(protocol, setup.agent?.tools?.length === 0 ? [] : twoCalls, setup);
      assert.ok(bodies.length > 0, feature);
      labelled.push(...bodies.map((body) => [feature, body]));
    }
    assert.equal(typeErrors(`${protocol}-features`, protocol, labelled), '');
  });

  test(`${protocol}: histories made on every protocol`, async () => {
    const labelled = [];
    for (const { file, maker, history } of histories) {
      if (maker === protocol && DIALECTS.test(file)) continue;
      const { bodies } = await record(protocol, [], { input: [...history, { role: 'user', content: 'more' }] });
      labelled.push([file, bodies[0]]);
    }
    assert.ok(labelled.length > 50);
    assert.equal(typeErrors(`${protocol}-histories`, protocol, labelled), '');
  });

  test(`${protocol}: the check fails on a member that the SDK does not know`, async () => {
    const { bodies } = await record(protocol, [], { agent: { modelSettings: { providerData: { invented: 1 } } } });
    assert.match(typeErrors(`${protocol}-control`, protocol, [['control', bodies[0]]]), /invented/);
  });
}
