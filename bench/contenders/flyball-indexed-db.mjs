import { indexedDbStore } from 'flyball/stores';
import { journaled } from './flyball-journal.mjs';

export const journal = (task) => journaled(task, indexedDbStore());
