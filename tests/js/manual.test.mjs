// A page's samples run here, as one program, unless a `testPage` elsewhere has taken the page over.
import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { test } from 'node:test';
import {
  assertPrintsWhatItSays,
  capturesOf,
  fencesOf,
  PAGES,
  proseOf,
  root,
  samplesOf,
  testPage,
  textOf,
} from '../manual/pages.mjs';

const OFFLINE = "globalThis.fetch = () => Promise.reject(new Error('A sample used the network.'));\n";

const takenOver = readdirSync(new URL('tests', root))
  .map((suite) => `tests/${suite}/manual.test.mjs`)
  .filter((file) => existsSync(new URL(file, root)))
  .flatMap((file) => capturesOf(textOf(file), /^testPage\('(.*?)'/gm));

for (const page of PAGES.filter((page) => samplesOf(page).length > 0 && !takenOver.includes(page))) {
  testPage(page, (_t, take) => assertPrintsWhatItSays(OFFLINE + take('js')));
}

testPage('docs/models.md', (_t, take) =>
  assertPrintsWhatItSays(
    `${OFFLINE}${take('js')}
    globalThis.fetch = async (url, { body }) => {
      const { model, generationConfig, tools } = await new Response(body).json();
      console.log(String(url), model ?? JSON.stringify([generationConfig, tools]));
      return new Response('', { status: 400 });
    };
    for (const each of [agent.clone({ model: local }), agent, researcher]) await run(each, 'Hi').catch(() => {});
    // => http://localhost:11434/v1/chat/completions qwen3
    // => https://api.anthropic.com/v1/messages claude-haiku-4-5
    // => https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:generateContent [{"topK":20},[{"googleSearch":{}}]]`,
    { env: { ANTHROPIC_API_KEY: 'unused', GEMINI_API_KEY: 'unused' } },
  ),
);

testPage('docs/migration.md', (_t, take) =>
  assertPrintsWhatItSays(`${capturesOf(take('diff'), /^\+ (.*\n)/gm).join('')}
    console.log(typeof Agent, typeof run, typeof tool); // => function function function`),
);

test('each command names a script, a file or a peer dependency that exists', () => {
  const { scripts, peerDependencies } = JSON.parse(textOf('package.json'));
  for (const page of PAGES) {
    const commands = fencesOf(page).flatMap(({ language, code }) => (language === 'sh' ? code.trim().split('\n') : []));
    for (const command of commands) {
      const [, dependency, script, file] =
        command.match(/^(?:\w+=\S+ )*(?:npm install (\S+)|npm (?:run )?(\S+)|node (?:-\S+ )*(\S+))/) ?? [];
      const exists = peerDependencies[dependency] ?? scripts[script] ?? (file && existsSync(new URL(file, root)));
      assert.ok(exists, `${page}: ${command}`);
    }
  }
});

const anchorOf = (heading) =>
  heading
    .toLowerCase()
    .replace(/[^\w -]/g, '')
    .replaceAll(' ', '-');

test('each link leads to a file and a heading that exist', () => {
  for (const page of PAGES) {
    for (const link of capturesOf(proseOf(page), /\]\((?!https:)(.*?)\)/g)) {
      const target = new URL(link, new URL(page, root));
      assert.ok(existsSync(target), `${page}: ${link}`);
      if (!target.hash) continue;
      const anchors = capturesOf(proseOf(target), /^#+ (.*)/gm).map(anchorOf);
      assert.ok(anchors.includes(target.hash.slice(1)), `${page}: ${link}`);
    }
  }
});

test("the README's table has every page", () => {
  const listed = capturesOf(textOf('README.md'), /^\| \[.*?\]\((docs\/.*?)\)/gm);
  assert.deepEqual(['README.md', ...listed].sort(), PAGES.toSorted());
});
