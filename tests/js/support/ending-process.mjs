// Takes every exit, reading no stream and awaiting no `completed`, and leaves the process to end by itself.
import { run } from 'flyball';
import { ENDINGS, staged } from './endings.mjs';

const stream = process.argv[2] === 'streamed';
const exits = await Promise.all(
  Object.values(ENDINGS)
    .map(staged)
    .map(([agent, input, options]) => run(agent, input, { ...options, stream }).catch((error) => error)),
);
process.once('beforeExit', () => console.log(JSON.stringify(exits.map((exit) => exit.report.reason))));
