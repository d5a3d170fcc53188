import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Agent, run, tool } from 'flyball';
import { functionCall, ScriptedModel } from 'flyball/testing';
import {
  assertAccessible,
  assertMarkupIsText,
  button,
  effects,
  field,
  MARKUP,
  PHONE,
  pageTest,
  runUntil,
  statusHolds,
} from './browser.mjs';

const PAGE = { hash: 'page=inspector' };

const file = (name, text) => ({ name, mimeType: 'application/json', buffer: Buffer.from(text) });
const choose = (page, ...files) => field(page, 'Choose files').setInputFiles(files);

/** The error of a run in another program. */
function stopElsewhere() {
  const parameters = { type: 'object', properties: {}, required: [], additionalProperties: false };
  const scrape = tool({ name: 'scrape', description: 'Reads a page.', parameters, execute: () => MARKUP });
  const agent = new Agent({
    name: 'Scraper',
    tools: [scrape],
    model: ScriptedModel.repeating([functionCall('scrape')]),
  });
  return run(agent, MARKUP, { maxTurns: 3 }).catch((error) => error);
}

pageTest('a state that is dropped in gets the whole view, and a report what it holds', PAGE, async (page) => {
  await assertAccessible(page);
  const { state, report } = await stopElsewhere();
  const dataTransfer = await page.evaluateHandle((text) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([text], 'state.json'));
    return transfer;
  }, state.toString());
  await page.dispatchEvent('main', 'drop', { dataTransfer });
  assert.match(await statusHolds(page, 'Max turns (3) exceeded'), /"scrape"/);
  assert.equal(await page.locator('.step').count(), 6);
  await assertMarkupIsText(page, page.locator('.timeline'));
  await assertMarkupIsText(page, page.locator('.messages'));

  const text = JSON.stringify({ ...report, diagnosis: MARKUP }, null, 2);
  await choose(page, file('report.json', `\ufeff${text.replaceAll('\n', '\r\n')}`));
  await statusHolds(page, MARKUP);
  await assertMarkupIsText(page, page.getByRole('status'));
  assert.deepEqual(await effects(page), Array(3).fill('scrape ok'));
});

pageTest('what a scenario saves, the inspector reads', { hash: 'scenario=goal&pace=instant' }, async (page) => {
  await runUntil(page, 'Paused');
  const steps = await page.locator('.step-name').allInnerTexts();
  const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Save state').click()]);
  await page.getByRole('link', { name: 'Inspector' }).click();
  await choose(page, file('state.json', readFileSync(await download.path())));
  await statusHolds(page, 'Paused');
  assert.deepEqual(await page.locator('.step-name').allInnerTexts(), steps);
  await page.goBack();
  await button(page, 'Continue with more turns').waitFor();
});

pageTest(
  'many reports give a histogram and advice',
  { ...PAGE, viewport: PHONE, colorScheme: 'dark' },
  async (page) => {
    const completed = (turns) => ({ reason: 'completed', turns, maxTurns: 10 });
    await choose(
      page,
      file('list.json', JSON.stringify(Array(17).fill(completed(3)))),
      file(
        'log.jsonl',
        `${JSON.stringify(completed(6))}\n\n${JSON.stringify({ level: 'info', report: completed(6) })}\n`,
      ),
      file('one.json', JSON.stringify({ reason: 'max_turns', turns: 10, maxTurns: 10 })),
    );
    await statusHolds(page, '20 runs: set maxTurns to 8');
    for (const bin of ['3 turns: 17 runs', '6 turns: 2 runs', '10 turns: 1 run']) await field(page, bin).waitFor();
    assert.deepEqual(await page.locator('.marker').allInnerTexts(), ['P95: 6', 'Cap: 10']);
    await assertAccessible(page);
    await button(page, 'one.json').press('Enter');
    await statusHolds(page, 'max turns');
    await page.keyboard.press('Tab');
    assert.equal(await page.locator(':focus').innerText(), '← All runs');
    await page.keyboard.press('Enter');
    await statusHolds(page, '20 runs');
  },
);

pageTest('the samples open', PAGE, async (page) => {
  await button(page, 'Sample state').click();
  await statusHolds(page, 'Max turns (5) exceeded');
  await button(page, 'Sample reports').click();
  await statusHolds(page, '80 runs');
});

pageTest('a wrong file gets a message that names the fault', PAGE, async (page) => {
  const saved = (await stopElsewhere()).state.toString();
  const report = '{"reason":"completed","turns":1}';
  const cases = [
    ['', /It is empty/],
    ['name,turns\na,1', /not JSON/],
    [saved.slice(0, -20), /not JSON/],
    ['{"name":"a package"}', /neither a saved state nor a report/],
    ['{"$schemaVersion":"1.0"}', /saved by @openai\/agents/],
    [JSON.stringify({ ...JSON.parse(saved), version: 999 }), /version/],
    ['{"reason":"completed","turns":"3"}', /"turns" must be a whole number/],
    ['{"reason":"completed","turns":3,"effects":[null]}', /"effects" must be a list/],
    [`${report}\n{"reason"`, /Line 2 is not JSON/],
    [`[${report}, null]`, /At item 2/],
  ];
  for (const [index, [text, expected]] of cases.entries()) {
    await choose(page, file(`${index}.json`, text));
    assert.match(
      await page
        .getByRole('alert')
        .filter({ hasText: `read ${index}.json` })
        .innerText(),
      expected,
    );
  }
  await choose(page, file('good.json', report), file('bad.json', '?'));
  await statusHolds(page, 'Completed');
  assert.match(await page.getByRole('alert').innerText(), /bad.json/);
  await assertAccessible(page);
});
