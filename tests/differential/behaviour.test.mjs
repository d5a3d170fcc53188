// Every program, on both packages, in each mode. `SUBJECT=peer` compares the peer with itself, to check the programs.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import { differences } from './differences.mjs';
import { FLYBALL, load, PEER } from './harness/packages.mjs';
import { startServer } from './harness/server.mjs';

const peer = await load(PEER);
const subject = process.env.SUBJECT === 'peer' ? peer : await load(FLYBALL);
const server = await startServer();
after(server.close);

const modes = ['chat', 'responses'].flatMap((protocol) => [false, true].map((stream) => ({ protocol, stream })));
const needed = new Set();

async function observe({ side, Stage, programs }, topic, name, mode) {
  const stage = new Stage({ side, ...mode, serve: server.script });
  const outcome = await programs[topic][name](stage).catch((error) => {
    throw new Error(`The program failed on ${side}.`, { cause: error });
  });
  for (const difference of stage.differences) {
    assert.ok(difference in differences, `"${difference}" is not a permitted difference`);
    needed.add(difference);
  }
  return outcome === 'skip' ? undefined : stage.record;
}

/** Both records with the permitted differences, but for the one named `except`, taken out. */
function levelled(records, setting, except) {
  const [peer, flyball] = structuredClone(records);
  for (const [name, level] of Object.entries(differences)) {
    if (name !== except) level?.({ peer, flyball, ...setting });
  }
  return [flyball, peer];
}

for (const [topic, programs] of Object.entries(peer.programs)) {
  describe(topic, () => {
    for (const name of Object.keys(programs)) {
      for (const mode of modes) {
        test(`${name} (${mode.protocol}, ${mode.stream ? 'streamed' : 'plain'})`, { timeout: 20_000 }, async (t) => {
          const records = [await observe(peer, topic, name, mode), await observe(subject, topic, name, mode)];
          if (!records[0]) return t.skip('not on this protocol');
          if (subject === peer) return assert.deepEqual(...records);
          const setting = { ...mode, program: name };
          assert.deepEqual(...levelled(records, setting));
          for (const difference of Object.keys(differences).filter((name) => !needed.has(name))) {
            if (!isDeepStrictEqual(...levelled(records, setting, difference))) needed.add(difference);
          }
        });
      }
    }
  });
}

describe('the list of differences', { skip: subject === peer }, () => {
  test('permits nothing that no program shows', () => {
    assert.deepEqual(
      Object.keys(differences).filter((name) => !needed.has(name)),
      [],
    );
  });
});
