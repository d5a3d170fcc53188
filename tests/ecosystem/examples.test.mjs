import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { copyExample, openBrowser, readJson, untilShown } from './support/example.mjs';
import { freePort, until } from './support/loopback.mjs';
import { chatProvider } from './support/provider.mjs';

const KEY = 'sk-stays-on-the-server';

/** Makes `call` and then repeats its result. Asked to "Ramble", it never finishes. */
async function provider(t, call) {
  const { baseURL, requests } = await chatProvider(t, ({ messages }) => {
    const { role, content } = messages.at(-1);
    if (role === 'tool') return { text: `The tool said ${content}` };
    return JSON.stringify(content).includes('Ramble') ? { text: 'Well,', finish: 'never' } : { call };
  });
  const untilCut = () => until("the model's connection is closed", () => requests.at(-1).wasCut);
  return { requests, untilCut, env: { OPENAI_BASE_URL: baseURL, OPENAI_API_KEY: KEY } };
}

/** What `wrangler dev` would run, without its calls to Cloudflare, and with only loopback in reach. */
function workerdConfig(cwd, port, secrets) {
  const { compatibility_date: date, compatibility_flags: flags, vars } = readJson(cwd, 'wrangler.json');
  const wasm = readdirSync(join(cwd, 'dist')).find((file) => file.endsWith('.wasm'));
  const bindings = Object.entries({ ...vars, ...secrets }).map(
    ([name, text]) => `(name = "${name}", text = "${text}")`,
  );
  return `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      services = [
        (name = "internet", network = (allow = ["127.0.0.1/32"])),
        (name = "main", worker = (
          modules = [(name = "worker.js", esModule = embed "dist/worker.js"), (name = "${wasm}", wasm = embed "dist/${wasm}")],
          compatibilityDate = "${date}", compatibilityFlags = ${JSON.stringify(flags)}, bindings = [${bindings}])),
      ],
      sockets = [(name = "http", address = "127.0.0.1:${port}", service = "main")]);`;
}

test('the Cloudflare Worker', async (t) => {
  const { requests, untilCut, env } = await provider(t, ['local_time', { timeZone: 'Europe/Oslo' }]);
  const example = copyExample('cloudflare-worker');
  await example.build(['wrangler', 'deploy', '--dry-run', '--outdir', 'dist']);
  const port = await freePort();
  writeFileSync(join(example.cwd, 'config.capnp'), workerdConfig(example.cwd, port, { ...env, APP_TOKEN: 'open' }));
  const origin = await example.serve(t, port, ['workerd', 'serve', 'config.capnp']);
  const ask = (question, token = 'open') =>
    fetch(`${origin}/?q=${question}`, { headers: { authorization: `Bearer ${token}` } });

  await t.test('refuses a wrong token', async () => {
    assert.deepEqual([(await ask('Time', 'wrong')).status, requests.length], [401, 0]);
  });
  await t.test('stops the run when the client disconnects, though the model has fallen silent', async () => {
    const { body } = await ask('Ramble');
    for await (const text of body.pipeThrough(new TextDecoderStream())) if (text.includes('Well,')) break;
    await untilCut();
  });
  await t.test('answers with the help of its tool', async () => {
    assert.match(await (await ask('Time')).text(), /The tool said \d\d\/\d\d\/\d{4}, .*"reason":"completed"/s);
  });
});

test('the Vite page behind the key proxy', async (t) => {
  const { requests, untilCut, env } = await provider(t, ['paint', { colour: 'teal' }]);
  const example = copyExample('vite-proxy');
  await example.build(['vite', 'build'], env);
  const port = await freePort();
  const command = ['vite', 'preview', '--host', '127.0.0.1', '--port', `${port}`];
  const origin = await example.serve(t, port, command, { ...env, ACCESS_CODE: 'open' });
  const page = await (await openBrowser(t)).newPage();
  const ask = async (question, code = 'open') => {
    await page.goto(origin);
    await page.type('[name=code]', code);
    await page.type('[name=question]', `${question}\n`);
  };

  await t.test('refuses a wrong access code', async () => {
    await ask('Paint', 'wrong');
    await untilShown(page, 'not authorized');
    assert.equal(requests.length, 0);
  });
  await t.test('runs its tool in the page, with the key on the server', async () => {
    await ask('Paint');
    await untilShown(page, 'completed, turns: 2');
    await untilShown(page, 'The tool said rgb(0, 128, 128)');
    const [{ headers, body }] = requests;
    assert.deepEqual(
      [headers.authorization, headers['x-access-code'], body.max_completion_tokens],
      [`Bearer ${KEY}`, undefined, 2000],
    );
    const assets = join(example.cwd, 'dist/assets');
    for (const file of readdirSync(assets)) assert.ok(!readFileSync(join(assets, file), 'utf8').includes(KEY));
  });
  await t.test('passes Stop on to the provider', async () => {
    await ask('Ramble');
    await untilShown(page, 'Well,');
    await page.click('[name=stop]');
    await untilShown(page, 'aborted');
    await untilCut();
  });
});

test('the Next.js chat', async (t) => {
  const { requests, untilCut, env } = await provider(t, ['refund', { order: 42 }]);
  const example = copyExample('nextjs-chat');
  await example.build(['next', 'build']);
  const port = await freePort();
  const origin = await example.serve(t, port, ['next', 'start', '--hostname', '127.0.0.1', '--port', `${port}`], env);
  const page = await (await openBrowser(t)).newPage();
  const ask = async (text) => {
    await page.goto(origin, { waitUntil: 'networkidle0' });
    await page.type('[name=text]', `${text}\n`);
  };

  await t.test('refunds after an approval, and refuses the same approval again', async () => {
    await ask('Refund order 42');
    await untilShown(page, 'interrupted, turns: 1');
    const [approval] = await Promise.all([page.waitForRequest(`${origin}/api/chat`), page.click('::-p-text(Approve)')]);
    await untilShown(page, 'completed, turns: 2');
    await untilShown(page, 'The tool said {"receipt":1}');
    const again = await fetch(approval.url(), {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: approval.postData(),
    });
    assert.deepEqual([again.status, requests.length], [409, 2]);
  });
  await t.test('stops the run when the tab is closed', async () => {
    await ask('Ramble');
    await untilShown(page, 'Well,');
    await page.close();
    await untilCut();
  });
});
