import assert from 'node:assert/strict';
import { assertAccessible, button, effects, field, PHONE, pageTest, panel, runUntil, statusHolds } from './browser.mjs';

const quickly = (scenario, more = '') => ({ hash: `scenario=${scenario}&pace=instant${more}` });
const gauge = async (page, label) =>
  (await page.locator('.gauge', { has: page.getByText(label) }).innerText()).replace(/\s+/g, ' ');
const ledger = (page) => panel(page, 'Ledger').getByRole('listitem').count();

async function press(page, name, untilStatus) {
  await button(page, name).click();
  return statusHolds(page, untilStatus);
}

pageTest('a runaway loop is stopped, diagnosed and continued, by keyboard', {}, async (page) => {
  await assertAccessible(page);
  await page.getByLabel('Scenario').selectOption({ label: 'Runaway loop' });
  await field(page, 'Scripted model’s pace').selectOption('Fast');
  await page.getByLabel('Scenario').focus();
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  assert.match(await statusHolds(page, 'Max turns (10) exceeded'), /repeating itself.*search_orders/);
  assert.deepEqual(await effects(page), Array(10).fill('search_orders ok'));
  assert.equal(await gauge(page, /^Turns/), 'Turns reached 10 of 10 80%');
  await assertAccessible(page);

  await button(page, 'Continue with more turns').press('Enter');
  await statusHolds(page, 'Max turns (20) exceeded');
  assert.equal((await effects(page)).length, 20);
  await page.locator(':focus', { hasText: 'Continue with more turns' }).waitFor();
});

pageTest('each brake changes how the runaway ends', quickly('runaway'), async (page) => {
  await field(page, 'Wrap up').selectOption('On');
  assert.match(await runUntil(page, 'Could you send me the order number?'), /Max turns \(10\)/);
  await field(page, 'Wrap up').selectOption('Off');
  await field(page, 'Loop detection').selectOption('Stop');
  await runUntil(page, 'LoopDetectedError');
  await field(page, 'Error handler').selectOption('answer');
  assert.doesNotMatch(await runUntil(page, 'I could not finish.'), /throws/);
});

pageTest('each limit stops a run and can be raised', quickly('runaway'), async (page) => {
  for (const [label, name, limit] of [
    ['Total turns', 'totalTurns', 2],
    ['Tool calls', 'toolCalls', 3],
    ['Tokens', 'tokens', 300],
    ['Cost (USD)', 'costUsd', 0.002],
  ]) {
    await field(page, label).fill(`${limit}`);
    await runUntil(page, `${name} (${limit})`);
    await page.getByRole('button', { name: 'Continue' }).click();
    await statusHolds(page, `${name} (${limit * 2})`);
    await field(page, label).fill('');
  }
  await page.getByLabel('Scenario').selectOption('Hung tool');
  for (const [label, name] of [
    ['Duration (ms)', 'durationMs'],
    ['Idle time (ms)', 'idleMs'],
  ]) {
    await field(page, label).fill('150');
    await runUntil(page, `${name} (150)`);
    await field(page, label).fill('');
  }
  await page.getByLabel('Scenario').selectOption('cost');
  await field(page, 'Nesting depth').fill('0');
  await runUntil(page, 'depth (0)');
});

pageTest(
  'a run that waits for its rate limit can be stopped',
  quickly('runaway', '&requestsPerMinute=2'),
  async (page) => {
    await button(page, 'Run').click();
    await page.locator('.step.tool.good').nth(1).waitFor();
    assert.match(await gauge(page, 'Requests a minute'), /2 of 2/);
    await press(page, 'Stop', 'aborted');
    assert.equal((await effects(page)).length, 2);
  },
);

pageTest(
  'a healthy run draws parallel tools, and markup stays text',
  { hash: 'scenario=healthy&pace=fast', viewport: PHONE, colorScheme: 'dark' },
  async (page) => {
    assert.match(await runUntil(page, 'Completed'), /Out for delivery/);
    assert.deepEqual(await page.locator('.step:has(.tag) .step-name').allInnerTexts(), ['get_order', 'get_payment']);
    await page.locator('.step summary', { hasText: 'get_order' }).click();
    assert.match(await page.locator('.facts').innerText(), /<b>Happy birthday!<\/b>/);
    assert.equal(await page.locator('.timeline b').count(), 0);
    await assertAccessible(page);
  },
);

pageTest('a hung tool times out and is not run again', quickly('hung', '&toolTimeoutMs=100'), async (page) => {
  assert.match(await runUntil(page, 'Completed'), /1 call is unknown/);
  assert.deepEqual(await effects(page), ['book_courier unknown', 'book_courier not run']);
});

pageTest('agents that hand back and forth are named', quickly('handoffs'), async (page) => {
  assert.match(await runUntil(page, 'LoopDetectedError'), /"Shipping" and "Billing"|"Billing" and "Shipping"/);
  const speakers = await page.locator('.messages b').allInnerTexts();
  assert.deepEqual(speakers.slice(0, 4), ['User', 'Billing', 'Shipping', 'Billing']);
  await press(page, 'Continue with more turns', 'Max turns (20) exceeded');
});

pageTest(
  'sub-agents share a cost cap, and go on without reading a page twice',
  { ...quickly('cost'), colorScheme: 'dark' },
  async (page) => {
    await runUntil(page, 'costUsd (0.05)');
    const spent = Number((await gauge(page, /^Cost/)).match(/\$([\d.]+) of \$0.05/)[1]);
    assert.ok(spent > 0.02 && spent <= 0.0525, `${spent}`);
    assert.equal(await page.locator('.step.run[style*="--indent: 1"]').count(), 3);
    await assertAccessible(page);
    assert.match(await press(page, 'Continue with a higher limit', 'Completed'), /Prices: 3.*Reviews: 3.*Suppliers: 3/);
    assert.equal((await effects(page)).filter((effect) => effect === 'read_page ok').length, 9);
  },
);

pageTest('a refund is paid only if it is approved', quickly('approval'), async (page) => {
  await runUntil(page, 'Waiting for approval');
  await press(page, 'Reject', 'I cannot confirm a refund');
  assert.equal(await ledger(page), 0);
  await runUntil(page, 'Waiting for approval');
  assert.equal(await ledger(page), 0);
  await press(page, 'Approve', 'Refunded $49.00');
  assert.equal(await ledger(page), 1);
});

pageTest('a refund that a reload or Stop cuts short is paid once', quickly('reload'), async (page) => {
  await runUntil(page, 'now reload the page');
  assert.equal(await ledger(page), 1);
  await press(page, 'Reload the page', 'found in the ledger');
  assert.equal(await ledger(page), 1);
  assert.deepEqual(await effects(page), ['get_order ok', 'refund ok']);
  assert.equal(await page.locator('.step').count(), 5);

  await page.reload();
  await statusHolds(page, 'Press Run');
  await runUntil(page, 'now reload the page');
  await press(page, 'Stop', '1 call is unknown');
  await press(page, 'Continue', 'found in the ledger');
  assert.equal(await ledger(page), 1);
});

pageTest('a writer and a critic stop at their bound, then finish', quickly('critic', '&rounds=2'), async (page) => {
  await runUntil(page, 'Max iterations reached');
  assert.match(await press(page, 'Continue with more turns', 'Completed'), /Lasts for a lifetime/);
  assert.deepEqual(await effects(page), ['exit_loop ok']);
  const speakers = await page.locator('.messages b').allInnerTexts();
  assert.deepEqual(speakers, ['User', 'Writer', 'Critic', 'Writer', 'Critic', 'Writer']);
});

pageTest('a goal pauses, then finishes', quickly('goal'), async (page) => {
  assert.match(await runUntil(page, 'Paused'), /Links left: 2/);
  await press(page, 'Continue with more turns', 'Completed');
  assert.deepEqual(await effects(page), Array(6).fill('check_link ok'));
});

pageTest('a run of 1,000 turns is drawn a page at a time', quickly('runaway', '&maxTurns=1000'), async (page) => {
  await runUntil(page, 'Max turns (1000) exceeded');
  assert.equal(await page.locator('.step').count(), 60);
  assert.equal(await page.locator('.step.model .step-name').last().innerText(), 'Turn 1000');
  await button(panel(page, 'Timeline'), 'First').click();
  assert.equal(await page.locator('.step-name').first().innerText(), 'Turn 1');
});

pageTest(
  'settings go into the link and the code, and bad ones are marked',
  { hash: 'scenario=constructor&loopDetection=x', permissions: ['clipboard-read', 'clipboard-write'] },
  async (page) => {
    assert.equal(await page.getByLabel('Scenario').inputValue(), 'runaway');
    await field(page, 'Max turns').fill('2.5');
    await page.getByText('Type a whole number, or “none”.').waitFor();
    assert.ok(await button(page, 'Run').isDisabled());
    await field(page, 'Max turns').fill('none');
    await field(page, 'Tokens').fill('900');
    await field(page, 'Tool timeout (ms)').fill('70');
    const copied = async (name) => {
      await button(page, name).click();
      return page.evaluate(() => navigator.clipboard.readText());
    };
    assert.match(await copied('Copy code'), /timeoutMs: 70,.*maxTurns: null,\s+limits: \{ tokens: 900 \}/s);
    const other = await page.context().newPage();
    await other.goto(await copied('Copy link'));
    assert.equal(await field(other, 'Tokens').inputValue(), '900');
    assert.equal(await field(other, 'Max turns').inputValue(), 'none');
  },
);

pageTest('a negative max turns is refused, not taken as no limit', quickly('runaway'), async (page) => {
  for (const text of ['-1', '-0', '+0', '0.0e0']) {
    await field(page, 'Max turns').fill('0');
    await page.locator('.code', { hasText: 'maxTurns: 0' }).waitFor();
    await field(page, 'Max turns').fill(text);
    await page.getByText('Type a whole number, or “none”.').waitFor();
    assert.ok(await button(page, 'Run').isDisabled());
  }
});

pageTest('a link cannot block Run with a setting that has no field', quickly('healthy', '&rounds=x'), async (page) => {
  await runUntil(page, 'Completed');
});
