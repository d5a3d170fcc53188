// One cold start: prints the milliseconds from importing a bundle to its first answer.
import { pathToFileURL } from 'node:url';
import { TABLES } from './rows.mjs';
import { stage } from './trial.mjs';

const [id, contender, bundle] = process.argv.slice(2);
const row = TABLES.flatMap((table) => table.rows).find((row) => row.id === id);
const { task, check } = stage(row.workload(), contender);
// Node loads its HTTP classes on first use, which is no contender's doing.
await new Response('{}').json();

const started = performance.now();
const { toolAgent } = await import(pathToFileURL(bundle));
const output = await (await toolAgent(task))();
const elapsed = performance.now() - started;
await check([output]);
console.log(elapsed);
