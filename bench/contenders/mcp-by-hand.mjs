import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { TOOL, toolsOf } from '../task.mjs';
import * as flyball from './flyball.mjs';

/** A client of a server in this process that has the task's tool. */
export async function connect(task) {
  const server = new McpServer({ name: 'orders', version: '1' });
  const answer = (args) => ({ content: [{ type: 'text', text: task.execute(args) }] });
  toolsOf(task, ({ name, description }) => server.registerTool(name, { description, inputSchema: task.zod }, answer));
  const client = new Client({ name: 'bench', version: '1' });
  const [near, far] = InMemoryTransport.createLinkedPair();
  await Promise.all([server.connect(far), client.connect(near)]);
  return client;
}

export async function toolAgent(task) {
  const client = await connect(task);
  const execute = async (args) => (await client.callTool({ name: TOOL.name, arguments: args })).content[0].text;
  return flyball.toolAgent({ ...task, execute });
}
