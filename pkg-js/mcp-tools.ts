// An agent's `mcpServers`, as function tools.
import type { RunContext } from './context.js';
import { tool } from './tool.js';
import { RemoteFailure, toText } from './tool-output.js';
import type { AnyAgent, AnyFunctionTool, Loose, MCPConfig, MCPServer, MCPTool } from './types/index.js';

/** The codes for a timeout and a closed connection, in versions 1 and 2 of the official SDK. */
const NO_REPLY = /^(-3200[01]|REQUEST_TIMEOUT|CONNECTION_CLOSED)$/;
/** The longest name that every provider takes. */
const MAX_NAME = 64;

type Made = { listed?: MCPTool[]; text?: string; tools?: AnyFunctionTool[] };

const listings = /* @__PURE__ */ new WeakMap<MCPServer, { listed?: MCPTool[] }>();
const made = /* @__PURE__ */ new WeakMap<AnyAgent, Map<MCPServer, Made>>();

/** While a server's list is the same, so are the objects: that is how the driver sees that nothing changed. */
export async function mcpTools(agent: AnyAgent, runContext: RunContext<Loose>): Promise<AnyFunctionTool[]> {
  const byServer = made.get(agent) ?? new Map();
  made.set(agent, byServer);
  const offered = agent.mcpServers.map(async (server) => {
    const listed = await list(server);
    let known: Loose = byServer.get(server);
    if (known?.listed !== listed || !server.cacheToolsList) {
      const text = JSON.stringify(listed);
      const tools = known?.text === text ? known.tools : listed.map((it) => convert(it, server, agent.mcpConfig));
      known = { listed, text, tools };
      byServer.set(server, known);
    }
    const filter: Loose = server.toolFilter;
    if (!filter) return known.tools;
    const allows = (it: MCPTool): unknown =>
      typeof filter === 'function'
        ? filter({ runContext, agent, serverName: server.name }, it)
        : (filter.allowedToolNames?.includes(it.name) ?? true) && !filter.blockedToolNames?.includes(it.name);
    const allowed = await Promise.all(listed.map(allows));
    return known.tools.filter((_: unknown, at: number) => allowed[at]);
  });
  return (await Promise.all(offered)).flat();
}

async function list(server: MCPServer): Promise<MCPTool[]> {
  if (!server.cacheToolsList) return server.listTools();
  if (!listings.has(server)) {
    // The interface has no other way to hear that the list is out of date.
    const invalidate = server.invalidateToolsCache;
    server.invalidateToolsCache = async () => {
      listings.set(server, {});
      await invalidate?.call(server);
    };
    listings.set(server, {});
  }
  const listing = listings.get(server) as Made;
  listing.listed ??= [...(await server.listTools())];
  return listing.listed;
}

function convert(listed: MCPTool, server: MCPServer, config: MCPConfig): AnyFunctionTool {
  const { name: toolName } = listed;
  const { name: serverName, errorFunction = config.errorFunction } = server;
  const options: Loose = {
    name: (config.includeServerInToolNames ? `mcp_${serverName}__${toolName}` : toolName).slice(0, MAX_NAME),
    description: listed.description ?? '',
    parameters: { properties: {}, ...listed.inputSchema, type: 'object' },
    errorFunction: errorFunction && ((context: RunContext, error: unknown) => errorFunction({ context, error })),
    inputGuardrails: server.toolInputGuardrails,
    outputGuardrails: server.toolOutputGuardrails,
    ...server.toolOptions?.(listed),
    async execute(args: Loose, runContext: RunContext, { signal }: Loose) {
      const meta = await server.toolMetaResolver?.({ runContext, serverName, toolName, arguments: args });
      try {
        const call: Loose = server.callToolResult ?? server.callTool;
        return outputOf(await call.call(server, toolName, args, meta, { signal }), server);
      } catch (error) {
        if (NO_REPLY.test((error as Loose)?.code)) return new RemoteFailure('unknown', String(error));
        throw error;
      }
    },
  };
  try {
    return tool({ ...options, strict: Boolean(config.convertSchemasToStrict) });
  } catch {
    // Not every schema has a strict form. Any other fault is thrown again here.
    return tool({ ...options, strict: false });
  }
}

/** `result` is a whole result, or only its content. */
function outputOf(result: Loose, server: MCPServer): unknown {
  const { content = Array.isArray(result) ? result : [], structuredContent, isError } = result;
  if (structuredContent && (!content.length || (server.useStructuredContent && !isError))) {
    return isError ? new RemoteFailure('error', toText(structuredContent)) : toText(structuredContent);
  }
  const parts = content.map((part: Loose) =>
    part.type === 'image' ? part : { type: 'text', text: part.text ?? toText(part) },
  );
  if (isError) return new RemoteFailure('error', parts.map((part: Loose) => part.text).join('\n'));
  return parts.length > 1 ? parts : (parts[0] ?? '');
}
