// A test that has a process to itself, so that its memory can be measured and capped.
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { promisify } from 'node:util';

export const MB = 2 ** 20;
const WASM_PAGE = 2 ** 16;
/** Only there to end a scene that hangs. */
const GIVE_UP_MS = 900_000;

/** `full` with FLYBALL_STRESS=full, and otherwise `short`. */
export const sized = (short, full) => (process.env.FLYBALL_STRESS === 'full' ? full : short);

/**
 * Runs the test file again, for this `body` alone. Past `caps.heap` V8 ends the process, and past `caps.wasm` an
 * instance's allocations fail. What `body` returns is shown with the result.
 */
export function scene(name, { heap = 256 * MB, wasm = 256 * MB }, body) {
  const chosen = process.env.FLYBALL_SCENE;
  if (chosen) {
    // A scene that never settles must not pass for one that ended well.
    process.exitCode = 1;
    if (chosen === name) setImmediate(() => body().then(report));
    return;
  }
  // Code that V8 threw away would make up for a leak.
  const flags = [
    '--expose-gc',
    '--no-flush-bytecode',
    `--max-old-space-size=${heap / MB}`,
    `--wasm-max-mem-pages=${wasm / WASM_PAGE}`,
  ];
  test(name, async (t) => {
    const options = { env: { ...process.env, FLYBALL_SCENE: name }, timeout: GIVE_UP_MS };
    const { stdout } = await promisify(execFile)(process.execPath, [...flags, process.argv[1]], options);
    if (stdout) t.diagnostic(stdout);
  });
}

function report(figures = '') {
  process.stdout.write(figures);
  process.exitCode = 0;
}
