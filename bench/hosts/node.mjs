// Each host gives `{ sample, stop }`. In this one the contender runs in the measuring process.
import { playerOf } from './player.mjs';

export const open = (workload, contender, takeTraffic) =>
  playerOf(workload, contender, () => import(`../contenders/${contender}.mjs`), takeTraffic);
