import { MemorySaver } from '@langchain/langgraph';
import { toolAgent } from './langchain.mjs';

export const journal = (task) => toolAgent(task, new MemorySaver());
