// Node with its own `fetch`, and the server in another process.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { SERVER } from '../task.mjs';
import { scriptOf } from '../trial.mjs';
import * as node from './node.mjs';

export async function open(workload, contender) {
  const server = fork(new URL('../server/http.mjs', import.meta.url), { execArgv: [] });
  const ask = async (message) => {
    server.send(message);
    return (await once(server, 'message'))[0];
  };
  SERVER.baseURL = `http://127.0.0.1:${await ask(scriptOf(workload, contender))}/v1`;
  const { sample } = await node.open(workload, contender, () => ask('traffic'));
  return { sample, stop: () => server.disconnect() };
}
