import * as testing from 'flyball/testing';
import * as more from './agents-api-width.mjs';
import { kit } from './flyball.mjs';

export const scripted = (task) => more.scripted({ ...kit, ...testing }, task);
