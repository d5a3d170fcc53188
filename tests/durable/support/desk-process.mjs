// One process that works on a run. Its tools write to a ledger file that has no protection against duplicates.
import { once } from 'node:events';
import { appendFileSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { RunConflictError } from 'flyball';
import { refundDesk, runApproving } from '../../js/durable/refund-desk.mjs';
import { openStore } from './open-store.mjs';

const { database, runId, ledger, isRace } = JSON.parse(process.argv[2]);
const { store, close } = await openStore(database);

function linger() {
  process.send({ progress: true });
  return sleep(Math.random() * 6);
}

const world = {
  think: linger,
  async act(effect, key) {
    await linger();
    appendFileSync(ledger, `${JSON.stringify({ effect, key })}\n`);
    await linger();
  },
  hasActed: (effect) => readFileSync(ledger, 'utf8').includes(`"${effect}"`),
};
// A look-up cannot see a call that a live rival is about to make, so `reconcile` is for crashes only.
const agent = refundDesk(world, { reconciles: !isRace });

const announcing = {
  ...store,
  append(...args) {
    process.send({ progress: true });
    return store.append(...args);
  },
};

if (isRace) {
  process.send({ ready: true });
  await once(process, 'message');
}
for (let conflicts = 0; ; conflicts++) {
  try {
    const { finalOutput, report } = await runApproving(agent, { store: announcing, runId, maxTurns: null });
    process.send({ finalOutput, report, conflicts }, () => process.disconnect());
    break;
  } catch (error) {
    if (!(isRace && error instanceof RunConflictError)) throw error;
    await sleep(Math.random() * 40 * 2 ** conflicts);
  }
}
await close();
