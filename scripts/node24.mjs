// Prints the path of Node 24, installing it if need be.
import { findNode } from './build/toolchain.mjs';
import { main } from './build/workspace.mjs';

await main(async () => console.log(await findNode(24)));
