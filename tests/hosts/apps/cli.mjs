import { conform } from './conformance.mjs';

// There is no exit call: the process must end by itself.
conform(process.argv[2]).then((outcomes) => console.log(JSON.stringify(outcomes)));
