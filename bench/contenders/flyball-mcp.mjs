import { mcpServer } from 'flyball/mcp';
import * as api from './agents-api.mjs';
import { kit } from './flyball.mjs';
import { connect } from './mcp-by-hand.mjs';

export async function toolAgent(task) {
  const mcpServers = [mcpServer(await connect(task), { cacheToolsList: !task.listsEachTurn })];
  return api.toolAgent(kit, task, {}, api.clerk(kit, task).clone({ tools: [], mcpServers }));
}
