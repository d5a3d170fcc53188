// A browser bundle holds the core and only the parts that its imports lead to. Node's holds the whole module.
import assert from 'node:assert/strict';
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { build } from 'esbuild';
import { launch, outcomeOfPage } from './support/browser.mjs';
import { execute, sandbox, suite } from './support/sandbox.mjs';
import { serveFolder } from './support/servers.mjs';

const folder = join(sandbox, 'built/parts');
const casesOf = (protocol) =>
  `[${globSync(join(suite, `../fixtures/wire/${protocol}-*.json`)).map((file) => readFileSync(file, 'utf8'))}]`;

const replaying = (protocol, name, model = `${name}('test-model', { baseURL, fetch })`) => `
  import { ${name} } from 'flyball';
  import { baseURL, replay } from './replay.mjs';
  globalThis.outcome = replay(${casesOf(protocol)}, (fetch) => ${model});`;

const FLOWS = `
  import { Agent } from 'flyball';
  import { END, goal, graph, loop } from 'flyball/flows';
  import { assistantMessage, ScriptedModel } from 'flyball/testing';
  const agent = new Agent({ name: 'Writer', model: ScriptedModel.repeating([assistantMessage('Draft')]) });
  const write = async (_, step) => ({ draft: (await step.run(agent, 'go')).finalOutput });
  const runs = [
    graph({ start: 'write', nodes: { write }, edges: { write: END } }).run({}),
    graph({ start: 'write', nodes: { write }, edges: { write: 'write' } }).run({}, { recursionLimit: 2 }),
    loop([agent], 'go', { maxIterations: 2 }),
    goal(agent, 'go', { judge: () => ({ done: true }) }),
  ];
  const ended = (run) => run.then(({ finalOutput }) => ({ output: finalOutput }), (error) => ({ error: String(error) }));
  globalThis.outcome = Promise.all(runs.map(ended)).then(JSON.stringify);`;

// Each program, and how many parts it brings in.
const PROGRAMS = {
  openaiChat: [replaying('chat', 'openaiChat'), 0],
  openaiResponses: [replaying('responses', 'openaiResponses'), 1],
  OpenAIProvider: [replaying('responses', 'OpenAIProvider', "new OpenAIProvider({ baseURL, fetch }).getModel('m')"), 1],
  anthropic: [replaying('anthropic', 'anthropic'), 1],
  gemini: [replaying('gemini', 'gemini'), 1],
  flows: [FLOWS, 1],
};

const byName = (name, setUp) => `
  import { Agent, run, ${name} } from 'flyball';
  ${setUp};
  globalThis.fetch = async () => Response.json({
    id: 'reply',
    status: 'completed',
    output: [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Hello' }] }],
  });
  globalThis.outcome = run(new Agent({ name: 'Agent', model: 'm' }), 'go').then((it) => it.finalOutput, String);`;

async function bundle(contents, platform) {
  const outfile = join(folder, `${platform}.mjs`);
  await build({ stdin: { contents, resolveDir: sandbox }, bundle: true, format: 'esm', platform, outfile });
  return outfile;
}

test('parts, in Chromium', async (t) => {
  const [browser, origin] = [await launch(t), await serveFolder(t, folder, { script: '/browser.mjs' })];
  async function inPage(program) {
    const modules = readFileSync(await bundle(program, 'browser'), 'utf8').match(/"[\w+/]{2000,}/g);
    return { outcome: await outcomeOfPage(browser, origin), parts: modules.length - 1 };
  }

  for (const [name, [program, parts]] of Object.entries(PROGRAMS)) {
    await t.test(`${name} alone does what the whole module does`, async () => {
      const printing = await bundle(`${program}; globalThis.outcome.then(console.log);`, 'node');
      const expected = JSON.parse(await execute(process.execPath, [printing]));
      assert.ok(expected.some((it) => it.output) && expected.some((it) => it.error));
      const page = await inPage(program);
      assert.deepEqual([JSON.parse(page.outcome), page.parts], [expected, parts]);
    });
  }

  await t.test('a model that is a plain string works or says why not', async () => {
    const environment = "globalThis.process = { env: { OPENAI_BASE_URL: 'http://127.0.0.1:9/v1' } }";
    const outcome = async (name, setUp) => (await inPage(byName(name, setUp))).outcome;
    assert.match(await outcome('', ''), /^UserError: The model "m" needs a key/);
    assert.match(await outcome('', environment), /^UserError: .*openaiResponses\(name\)/);
    assert.equal(await outcome('setOpenAIAPI', `${environment}; setOpenAIAPI('responses')`), 'Hello');
    assert.equal(await outcome('setDefaultOpenAIKey', `${environment}; setDefaultOpenAIKey('key')`), 'Hello');
  });
});
