import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import {
  assertAccessible,
  assertMarkupIsText,
  button,
  effects,
  field,
  MARKUP,
  PHONE,
  pageTest,
  panel,
  runUntil,
  statusHolds,
} from './browser.mjs';
import { withModelServer } from './model-server.mjs';

const KEY = 'sk-only-in-memory';
const PAGE = { hash: 'page=model&model=mock' };

const SUMS = [
  ['(2 + 3) * -4 / 8', /^-2.5$/],
  ['-2 ** 2 - 1 - 1', /^-6$/],
  ['2 ^ 3 ^ 2', /^512$/],
  ['1 / 0', /not a finite number/],
  ['alert(1)', /Unexpected "a"/],
  ['1,000 + 1', /Unexpected ","/],
  ['(1 + ', /Unexpected end/],
];

pageTest('a model uses the real tools, its markup stays text, and the key is kept nowhere', PAGE, async (page) => {
  const replies = [
    {
      calls: [
        ...SUMS.map(([expression]) => ['calculator', { expression }]),
        ['clock', {}],
        ['save_note', { text: MARKUP }],
      ],
    },
    { calls: [['read_notes', {}]] },
    { text: MARKUP },
  ];
  await withModelServer(
    () => replies.shift(),
    async (url, requests) => {
      await field(page, 'Base URL').fill(`${url}?token=${KEY}`);
      await field(page, 'API key').fill(KEY);
      await runUntil(page, 'Completed');
      assert.equal(requests[0].headers.authorization, `Bearer ${KEY}`);
      const results = requests[2].body.messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
      for (const [index, [, expected]] of SUMS.entries()) assert.match(results[index], expected);
      assert.ok(Date.parse(results[SUMS.length]) > 0);
      assert.equal((await effects(page)).at(-1), 'read_notes ok');

      await page.locator('.step summary', { hasText: 'read_notes' }).click();
      for (const place of [
        page.locator('.facts'),
        page.getByRole('status'),
        panel(page, 'Notes'),
        panel(page, 'Conversation'),
      ]) {
        await assertMarkupIsText(page, place);
      }
      await assertAccessible(page);

      const kept = [
        page.url(),
        await page.locator('pre').innerText(),
        await page.context().storageState({ indexedDB: true }),
      ];
      kept.push(await page.evaluate(() => ({ ...sessionStorage })));
      assert.ok(!JSON.stringify(kept).includes(KEY));
      await field(page, 'Base URL').fill(url.replace('http:', 'https:'));
      assert.equal(await field(page, 'API key').inputValue(), '');
    },
  );
});

pageTest('a refusal is explained, and Stop keeps the text so far', { ...PAGE, allowedErrors: /401/ }, async (page) => {
  const replies = [{ status: 401 }, { text: 'Half an ans', hangs: true }];
  await withModelServer(
    () => replies.shift(),
    async (url) => {
      await field(page, 'Base URL').fill(url);
      assert.match(await runUntil(page, 'The run failed'), /Incorrect API key/);
      await button(page, 'Try again from here').click();
      await page.getByText('Half an ans').waitFor();
      await button(page, 'Stop').click();
      await statusHolds(page, 'aborted');
      assert.match(await panel(page, 'Conversation').innerText(), /Half an ans/);
    },
  );
});

pageTest(
  'the code on the page runs as it is',
  { hash: 'page=model&model=mock&maxTurns=2&costUsd=1&handler=answer' },
  async (page) => {
    await withModelServer(
      () => ({ calls: [['clock', {}]] }),
      async (url, requests) => {
        const prompt = 'It\'s "odd" \\" `text`\n// here';
        await field(page, 'Base URL').fill(url);
        await field(page, 'Prompt').fill(prompt);
        const args = ['--input-type=module', '--eval', await page.locator('pre').innerText()];
        const { stdout } = await promisify(execFile)(process.execPath, args, {
          cwd: new URL('..', import.meta.url),
          env: { API_KEY: KEY },
        });
        assert.match(stdout, /^max_turns I could not finish/);
        assert.equal(requests.length, 2);
        assert.equal(requests[0].body.messages[0].content, prompt);
      },
    );
  },
);

pageTest(
  'what is not a model is refused, and llama.cpp is fetched only for a GGUF file',
  { hash: 'page=model&protocol=tab', viewport: PHONE },
  async (page) => {
    assert.ok(await button(page, 'Run').isDisabled());
    await withModelServer(
      () => ({}),
      async (url) => {
        await field(page, 'GGUF URL').fill(`${url}/wrong.gguf`);
        await button(page, 'Load the URL').click();
        await page.getByText('Could not load wrong.gguf. It is not a GGUF file.').waitFor();
      },
    );
    await field(page, 'Choose a file').setInputFiles({
      name: 'a.txt',
      mimeType: 'text/plain',
      buffer: Buffer.from('a'),
    });
    await page.getByText('Could not load a.txt.').waitFor();
    const fetched = await page.evaluate(() => performance.getEntriesByType('resource').map(({ name }) => name));
    assert.ok(fetched.length > 0 && !fetched.some((name) => name.includes('llama')));

    const damaged = { name: 'cut.gguf', mimeType: 'text/plain', buffer: Buffer.from('GGUF and then nothing of use') };
    await field(page, 'Choose a file').setInputFiles(damaged);
    await page.getByText('Could not load cut.gguf. It is damaged').waitFor();
    await assertAccessible(page);
  },
);
