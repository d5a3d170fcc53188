// The samples that need a browser or the installed tarball.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer, json } from 'node:stream/consumers';
import { build } from 'esbuild';
import { testPage, textOf } from '../manual/pages.mjs';
import { launch } from './support/browser.mjs';
import { serveModel } from './support/model-server.mjs';
import { execute, sandbox } from './support/sandbox.mjs';
import { listen, serveFolder } from './support/servers.mjs';

const folder = join(sandbox, 'manual');
mkdirSync(folder, { recursive: true });

function write(name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

const bundle = (name, source) =>
  build({ stdin: { contents: source, resolveDir: folder }, bundle: true, format: 'esm', outfile: join(folder, name) });

/** The first line that a page logs. */
async function loggedAt(browser, url) {
  const page = await browser.newPage();
  const logged = new Promise((resolve, reject) => {
    page.on('console', (message) => message.type() === 'log' && resolve(message.text()));
    page.on('pageerror', reject);
  });
  return (await Promise.all([logged, page.goto(url)]))[0];
}

testPage('README.md', async (t, take) => {
  const [example, localServer] = [take('js', 1), 'http://localhost:11434/v1'];
  assert.ok(example.includes(localServer), `the first example must call ${localServer}`);
  const source = example.replaceAll(localServer, await serveModel(t));
  const answered = /The tool said: Order .* shipped/;
  assert.match(await execute(process.env.NODE_20, [write('readme.mjs', source)]), answered);
  await bundle('readme.js', source);
  assert.match(await loggedAt(await launch(t), await serveFolder(t, folder, { script: '/readme.js' })), answered);
});

testPage('docs/hosts.md', async (t, take) => {
  const browser = await launch(t);
  for (const file of ['flyball.min.js', 'flyball.wasm']) {
    cpSync(join(sandbox, 'node_modules/flyball/dist', file), join(folder, file));
  }
  const ask = `
    const model = openaiChat('any', { baseURL: '${await serveModel(t)}' });
    const parameters = { type: 'object', properties: {} };
    const tools = [{ type: 'function', name: 'greet', description: '', parameters, invoke: () => 'hello' }];
    console.log((await run(new Agent({ name: 'A', model, tools }), 'Go')).finalOutput);`;

  write('index.html', take('html', 1).replace('</script>', `${ask}</script>`));
  assert.equal(await loggedAt(browser, await serveFolder(t, folder)), 'The tool said: hello');

  await bundle('slim.js', `${take('js', 1)}import { Agent, openaiChat, run } from 'flyball/slim';${ask}`);
  assert.equal(await loggedAt(browser, await serveFolder(t, folder, { script: '/slim.js' })), 'The tool said: hello');

  // test-runners.test.mjs runs Jest in this environment.
  assert.equal(take('js', 1), `// jsdom-with-fetch.cjs\n${textOf('tests/hosts/apps/jest/jsdom-with-fetch.cjs')}`);
});

testPage('docs/browser.md', async (t, take) => {
  process.env.ANTHROPIC_API_KEY = 'key-of-the-server';
  process.env.ANTHROPIC_BASE_URL = await listen(t, async (request, response) => {
    const text = `${(await json(request)).model} got the ${request.headers['x-api-key']}`;
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ type: 'message', content: [{ type: 'text', text }], stop_reason: 'end_turn' }));
  });
  const { POST } = await import(write('route.mjs', `const userOf = () => ({ id: 1 });\n${take('js', 1)}`));
  await bundle('page.js', take('js', 1));
  const files = await serveFolder(t, folder, { script: '/page.js' });
  const origin = await listen(t, async (request, response) => {
    const { method, headers, url } = request;
    const reply = url.startsWith('/api/model/')
      ? await POST(new Request(origin + url, { method, headers, body: await buffer(request) }))
      : await fetch(files + url);
    response.writeHead(reply.status, { 'content-type': reply.headers.get('content-type') }).end(await reply.text());
  });
  assert.equal(await loggedAt(await launch(t), origin), 'claude-haiku-4-5 got the key-of-the-server');
});
