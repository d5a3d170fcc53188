import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { chromium } from 'playwright-core';
import { audit, seededRandom } from '../js/durable/audit.mjs';
import { DESK_EFFECTS } from '../js/durable/refund-desk.mjs';
import { startOutside } from './support/outside.mjs';

const entry = fileURLToPath(new URL('support/page.mjs', import.meta.url));
const [script] = (await build({ entryPoints: [entry], bundle: true, format: 'esm', write: false, logLevel: 'error' }))
  .outputFiles;
const outside = await startOutside({
  '/': { type: 'text/html', body: '<script type="module" src="/page.js"></script>' },
  '/page.js': { type: 'text/javascript', body: script.text },
});
// A profile on disk, since a private window keeps IndexedDB in memory.
const browser = await chromium.launchPersistentContext('', {
  executablePath: process.env.CHROMIUM ?? execSync('command -v chromium || command -v google-chrome').toString().trim(),
  args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
});
after(async () => {
  await browser.close();
  outside.stop();
});

async function newTab() {
  const tab = await browser.newPage();
  await tab.goto(outside.url);
  return tab;
}
const tabs = [await newTab(), await newTab()];
const [first, second] = tabs;

const runDesk = (tab, runId, options) => tab.evaluate((args) => runDesk(...args), [runId, options]);

function unlessReloaded(error) {
  if (!/context was destroyed|navigat/.test(error.message)) throw error;
}

test('indexedDbStore conforms', async () => {
  assert.ok((await first.evaluate(() => checkStore(indexedDbStore('conformance')))).length > 10);
});

test('every write asks for strict durability', async () => {
  const durabilities = await first.evaluate(async () => {
    const { add } = IDBObjectStore.prototype;
    const seen = [];
    IDBObjectStore.prototype.add = function (...args) {
      seen.push(this.transaction.durability);
      return add.apply(this, args);
    };
    await indexedDbStore('strict').append('a', 0, 'x');
    IDBObjectStore.prototype.add = add;
    return seen;
  });
  assert.deepEqual(durabilities, ['strict']);
});

test('an open store lets another tab delete its database, and then reconnects', async () => {
  await first.evaluate(() => {
    globalThis.held = indexedDbStore('deleted');
    return held.append('a', 0, 'x');
  });
  const outcome = await second.evaluate(
    () =>
      new Promise((resolve) => {
        const request = indexedDB.deleteDatabase('deleted');
        request.onsuccess = request.onblocked = (event) => resolve(event.type);
      }),
  );
  assert.equal(outcome, 'success');
  const after = await first.evaluate(async () => [await held.append('a', 1, 'y'), await held.append('a', 0, 'y')]);
  assert.deepEqual(after, [false, true]);
});

test('a store reconnects after the browser closes its connection', async () => {
  await first.evaluate(() => {
    globalThis.held = indexedDbStore('cleared');
    return held.append('a', 0, 'x');
  });
  const devtools = await browser.newCDPSession(first);
  await devtools.send('Storage.clearDataForOrigin', { origin: outside.url, storageTypes: 'indexeddb' });
  await first.waitForFunction(async () => !(await indexedDB.databases()).some(({ name }) => name === 'cleared'));
  assert.deepEqual(await first.evaluate(() => held.read('a')), []);
});

test("someone else's database is refused, at any version", async () => {
  for (const version of [1, 2]) {
    const reading = first.evaluate(async (version) => {
      await new Promise((resolve) => {
        indexedDB.open(`foreign-${version}`, version).onsuccess = resolve;
      });
      return indexedDbStore(`foreign-${version}`).read('a');
    }, version);
    await assert.rejects(reading, /belongs to other code or to a newer flyball/);
  }
});

test('an open that is blocked fails in time, and works once the way is clear', async () => {
  const tab = await newTab();
  await tab.clock.install();
  await tab.evaluate(async () => {
    await indexedDbStore('blocked').list();
    globalThis.blocker = await new Promise((resolve) => {
      indexedDB.open('blocked').onsuccess = (event) => resolve(event.target.result);
    });
    await new Promise((resolve) => {
      indexedDB.deleteDatabase('blocked').onblocked = resolve;
    });
    globalThis.held = indexedDbStore('blocked');
    globalThis.refusal = held.read('a').catch(String);
  });
  await tab.clock.runFor(10_000);
  assert.match(await tab.evaluate(() => refusal), /blocked by another connection/);
  await tab.evaluate(() => blocker.close());
  assert.equal(await tab.evaluate(() => held.append('a', 0, 'x')), true);
  await tab.close();
});

test('a tab that reloads just after each effect repeats none', async () => {
  const reloadedAt = new Set();
  let reloading;
  outside.onRequest = ({ kind, name }) => {
    if (kind !== 'act' || reloadedAt.has(name)) return;
    reloadedAt.add(name);
    reloading ??= first.reload();
    return reloading;
  };
  let result;
  while (!result) {
    result = await runDesk(first, 'reloads').catch(unlessReloaded);
    await reloading;
    reloading = undefined;
  }
  assert.equal(result.finalOutput, 'desk is done');
  assert.ok(audit(result.report, outside.ledger('reloads'), DESK_EFFECTS) >= 4);
});

test('a second tab takes a run over, and the first stops at its next step', async () => {
  let takeover;
  outside.onRequest = ({ name }) => {
    if (name !== 'wire C') return;
    takeover = runDesk(second, 'takeover');
    return takeover;
  };
  assert.deepEqual(await runDesk(first, 'takeover'), { error: 'RunConflictError' });
  assert.equal(audit((await takeover).report, outside.ledger('takeover'), DESK_EFFECTS), 1);
});

test('two tabs that race and reload at random repeat no effect', async (t) => {
  const random = seededRandom('tabs');
  outside.onRequest = () => sleep(random() * 20);
  const totals = { reloads: 0, conflicts: 0, effects: 0 };

  async function work(tab, runId) {
    for (let attempt = 0; ; attempt++) {
      // A look-up cannot see a call that a live rival is about to make, so `reconcile` is for crashes only.
      const running = runDesk(tab, runId, { reconciles: false }).catch(unlessReloaded);
      const result = await (attempt < 4 ? Promise.race([running, sleep(random() * 250)]) : running);
      if (result?.report) return result;
      if (result) {
        assert.equal(result.error, 'RunConflictError');
        totals.conflicts++;
        await sleep(random() * 40 * attempt);
      } else {
        totals.reloads++;
        await tab.reload();
      }
    }
  }

  for (let round = 0; round < 3 || !totals.reloads || !totals.conflicts; round++) {
    const runId = `race-${round}`;
    for (const { finalOutput, report } of await Promise.all(tabs.map((tab) => work(tab, runId)))) {
      assert.equal(finalOutput, 'desk is done');
      audit(report, outside.ledger(runId), DESK_EFFECTS);
    }
    totals.effects += outside.ledger(runId).length;
  }
  t.diagnostic(JSON.stringify(totals));
});
