// What the browser tests call, as globals of the page.
import { indexedDbStore, inspectRun } from 'flyball/stores';
import { checkStore } from 'flyball/testing';
import { refundDesk, runApproving } from '../../js/durable/refund-desk.mjs';
import { remoteWorld } from './remote-world.mjs';

async function runDesk(runId, options) {
  const agent = refundDesk(remoteWorld(location.origin, runId), options);
  try {
    const { finalOutput, report } = await runApproving(agent, { store: indexedDbStore(), runId });
    return { finalOutput, report };
  } catch (error) {
    return { error: error.name };
  }
}

Object.assign(globalThis, { checkStore, indexedDbStore, inspectRun, runDesk });
