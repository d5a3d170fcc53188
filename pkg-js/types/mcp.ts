import type { Agent } from '../agent.js';
import type { RunContext } from '../context.js';
import type { ToolInputGuardrailDefinition, ToolOutputGuardrailDefinition } from '../tool-guardrail.js';
import type { Awaitable, Loose, UnknownContext } from './aliases.js';
import type { JsonObjectSchema } from './schema.js';
import type { ToolOptions } from './tool.js';

type Members = Record<string, unknown>;

export type MCPTool = {
  name: string;
  description?: string;
  inputSchema: {
    type: 'object';
    properties?: Record<string, Loose>;
    required?: string[];
    additionalProperties?: Loose;
  };
  /** The server's own claims about the tool. */
  annotations?: { readOnlyHint?: boolean; destructiveHint?: boolean; idempotentHint?: boolean };
};
export type CallToolResultContent = { type: string; [member: string]: unknown }[];
export type CallToolResult = {
  content: CallToolResultContent;
  structuredContent?: Members;
  isError?: boolean;
  _meta?: Members;
};
export type MCPCallToolOptions = { signal?: AbortSignal };

export type MCPToolFilterContext<TContext = UnknownContext> = {
  runContext: RunContext<TContext>;
  agent: Agent<TContext, Loose>;
  serverName: string;
};
export type MCPToolFilterCallable<TContext = UnknownContext> = (
  context: MCPToolFilterContext<TContext>,
  tool: MCPTool,
) => Promise<boolean>;
export type MCPToolFilterStatic = { allowedToolNames?: string[]; blockedToolNames?: string[] };
export type MCPToolMetaContext<TContext = UnknownContext> = {
  runContext: RunContext<TContext>;
  serverName: string;
  toolName: string;
  arguments: Members | null;
};
export type MCPToolMetaResolver<TContext = UnknownContext> = (
  context: MCPToolMetaContext<TContext>,
) => Awaitable<Members | null | undefined>;
export type MCPToolErrorFunction = (args: { context: RunContext; error: unknown }) => Awaitable<string>;

export type MCPToolOptions = Pick<
  ToolOptions<JsonObjectSchema>,
  'name' | 'needsApproval' | 'timeoutMs' | 'timeoutBehavior' | 'maxResultBytes' | 'idempotent' | 'reconcile'
>;

/** A source of tools. A run lists and calls them; connecting and closing are up to the program. */
export interface MCPServer {
  readonly name: string;
  /** Whether one listing serves every turn, until `invalidateToolsCache`. */
  cacheToolsList: boolean;
  toolFilter?: MCPToolFilterCallable | MCPToolFilterStatic;
  toolMetaResolver?: MCPToolMetaResolver;
  toolInputGuardrails?: ToolInputGuardrailDefinition<Loose>[];
  toolOutputGuardrails?: ToolOutputGuardrailDefinition<Loose>[];
  useStructuredContent?: boolean;
  errorFunction?: MCPToolErrorFunction | null;
  /** Options of `tool()` for one of the server's tools. */
  toolOptions?: (tool: MCPTool) => MCPToolOptions | undefined;
  connect(): Promise<void>;
  close(): Promise<void>;
  listTools(): Promise<MCPTool[]>;
  callTool(
    toolName: string,
    args: Members | null,
    meta?: Members | null,
    options?: MCPCallToolOptions,
  ): Promise<CallToolResultContent>;
  callToolResult?(
    toolName: string,
    args: Members | null,
    meta?: Members | null,
    options?: MCPCallToolOptions,
  ): Promise<CallToolResult>;
  invalidateToolsCache(): Promise<void>;
}

export type MCPConfig = {
  convertSchemasToStrict?: boolean;
  errorFunction?: MCPToolErrorFunction | null;
  includeServerInToolNames?: boolean;
};
