// What esbuild is to bundle for a host other than Node.

/** `program` can call `start()`, which gives the player. */
export function sourceOf(workload, contender, program) {
  const contents = `import { playerOf } from './player.mjs';
    const start = () => playerOf(${JSON.stringify(workload)}, '${contender}', () => import('../contenders/${contender}.mjs'));
    ${program}`;
  // Optional imports that no row reaches.
  return {
    stdin: { contents, resolveDir: import.meta.dirname },
    external: ['node:*', 'effect', 'sury', '@valibot/*', '@modelcontextprotocol/*/stdio'],
  };
}
