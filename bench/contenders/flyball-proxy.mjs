import { openaiChat } from 'flyball';
import { keyProxy } from 'flyball/proxy';
import { SERVER } from '../task.mjs';
import * as api from './agents-api.mjs';
import { kit } from './flyball.mjs';

const proxy = keyProxy({ ...SERVER, protocol: 'chat', models: ['scripted'], authorize: () => true });
const model = openaiChat('scripted', { ...SERVER, fetch: (url, init) => proxy(new Request(url, init)) });

export const toolAgent = (task) => api.toolAgent({ ...kit, model }, task);
