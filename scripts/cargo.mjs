// `node scripts/cargo.mjs clippy --target wasm32-unknown-unknown`: cargo, from a toolchain that has that target.
import { wasmRust } from './build/toolchain.mjs';
import { main, run } from './build/workspace.mjs';

await main(async () => run('cargo', process.argv.slice(2), { env: await wasmRust() }));
