import { build } from './build/index.mjs';
import { main } from './build/workspace.mjs';

await main(build);
