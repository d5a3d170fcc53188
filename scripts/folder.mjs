// `node scripts/folder.mjs <folder> [arguments]`: builds, installs the folder's packages and runs its `npm start`.
import { runInFolder } from './build/folder.mjs';
import { build } from './build/index.mjs';
import { main } from './build/workspace.mjs';

await main(async () => {
  const [folder, ...args] = process.argv.slice(2);
  await build();
  await runInFolder(folder, 'start', args);
});
