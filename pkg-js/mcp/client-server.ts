// The official SDK's `Client` behind the `MCPServer` interface.
import { SystemError, UserError } from '../errors.js';
import {
  BOOLEAN,
  checkOptions,
  checkValue,
  DURATION,
  either,
  FUNCTION,
  guardrailList,
  integerFrom,
  NAME,
  OBJECT,
  oneOf,
  type Rule,
} from '../options.js';
import type {
  CallToolResult,
  CallToolResultContent,
  Loose,
  MCPCallToolOptions,
  MCPServer,
  MCPTool,
} from '../types/index.js';
import { readable } from './content.js';

/** A `Client` of `@modelcontextprotocol/client` 2 or `@modelcontextprotocol/sdk` 1. */
export type MCPClient = {
  listTools(...args: Loose[]): Promise<unknown>;
  callTool(...args: Loose[]): Promise<unknown>;
  close(): Promise<void>;
};

type Policy = Pick<
  MCPServer,
  | 'toolFilter'
  | 'toolMetaResolver'
  | 'toolInputGuardrails'
  | 'toolOutputGuardrails'
  | 'useStructuredContent'
  | 'errorFunction'
  | 'toolOptions'
>;

export type MCPServerOptions = Policy & {
  /** Default: the name that the server gives. */
  name?: string;
  /** Lists the tools once, and again when the server says that they changed. Default: before every turn. */
  cacheToolsList?: boolean;
  /** A tool list with more pages is refused. Default 64. */
  maxListPages?: number;
  /** The longest that a call may take, in milliseconds. Default 5 minutes, as for any tool. */
  timeout?: number;
};

type Members = Record<string, unknown> | null;

/** The SDK gives up after 60 s unless told otherwise. A run has its own clock, and cancels through the signal. */
const NO_TIMEOUT = 2 ** 31 - 1;
const NAMES: Rule = [(value) => Array.isArray(value) && value.every(NAME[0]), 'an array of tool names'];

export function checkServerOptions(where: string, options: MCPServerOptions, more: Record<string, Rule> = {}): void {
  checkOptions(where, options, {
    name: NAME,
    cacheToolsList: BOOLEAN,
    maxListPages: integerFrom(1),
    timeout: DURATION,
    toolFilter: either(FUNCTION, OBJECT),
    toolMetaResolver: FUNCTION,
    toolInputGuardrails: guardrailList('run'),
    toolOutputGuardrails: guardrailList('run'),
    useStructuredContent: BOOLEAN,
    errorFunction: either(FUNCTION, oneOf(null)),
    toolOptions: FUNCTION,
    ...more,
  });
  if (typeof options.toolFilter === 'object') {
    checkOptions(`${where}, toolFilter`, options.toolFilter, { allowedToolNames: NAMES, blockedToolNames: NAMES });
  }
}

export class ClientServer implements MCPServer {
  cacheToolsList: boolean;
  toolFilter: Policy['toolFilter'];
  toolMetaResolver: Policy['toolMetaResolver'];
  toolInputGuardrails: Policy['toolInputGuardrails'];
  toolOutputGuardrails: Policy['toolOutputGuardrails'];
  useStructuredContent: Policy['useStructuredContent'];
  errorFunction: Policy['errorFunction'];
  toolOptions: Policy['toolOptions'];
  readonly #options: MCPServerOptions;
  #client: Loose;

  constructor(options: MCPServerOptions, client?: MCPClient) {
    this.#options = options;
    this.cacheToolsList = options.cacheToolsList ?? false;
    this.toolFilter = options.toolFilter;
    this.toolMetaResolver = options.toolMetaResolver;
    this.toolInputGuardrails = options.toolInputGuardrails;
    this.toolOutputGuardrails = options.toolOutputGuardrails;
    this.useStructuredContent = options.useStructuredContent;
    this.errorFunction = options.errorFunction;
    this.toolOptions = (tool) => ({ timeoutMs: options.timeout, ...options.toolOptions?.(tool) });
    if (client) this.use(client);
  }

  get name(): string {
    return this.#options.name ?? this.#client?.getServerVersion()?.name ?? 'mcp';
  }

  protected use(client: Loose): void {
    this.#client = client;
    // The fallback, because setting a handler would replace the one that the client's owner set.
    const earlier = client.fallbackNotificationHandler;
    client.fallbackNotificationHandler = async (notification: { method: string }) => {
      if (notification.method === 'notifications/tools/list_changed') await this.invalidateToolsCache();
      await earlier?.(notification);
    };
  }

  protected get isConnected(): boolean {
    return Boolean(this.#client?.transport);
  }

  #connected(): Loose {
    if (this.isConnected) return this.#client;
    throw new UserError(`The MCP server '${this.name}' is not connected. Await its connect() before the run.`);
  }

  /** A client that was passed in is connected by its owner, so this only checks. */
  async connect(): Promise<void> {
    this.#connected();
  }

  async close(): Promise<void> {
    await this.invalidateToolsCache();
    await this.#client?.close();
  }

  /** The run holds the cache, and hears this call. */
  async invalidateToolsCache(): Promise<void> {}

  async listTools(): Promise<MCPTool[]> {
    const client = this.#connected();
    if (!client.getServerCapabilities()?.tools) return [];
    const { maxListPages = 64 } = this.#options;
    const pages: MCPTool[][] = [];
    let cursor: string | undefined;
    while (pages.length < maxListPages) {
      // Version 2 walks the pages itself, up to its own `listMaxPages`, and would answer from a cache of its own.
      const page = await client.listTools(cursor ? { cursor } : undefined, { cacheMode: 'refresh' });
      pages.push(page.tools);
      cursor = page.nextCursor;
      if (!cursor) return pages.flat().filter((tool: Loose) => tool.execution?.taskSupport !== 'required');
    }
    throw new SystemError(
      `The MCP server '${this.name}' lists its tools on more than ${maxListPages} pages. ` +
        'If the list does end, raise `maxListPages`.',
    );
  }

  async callToolResult(
    name: string,
    args: Members,
    meta?: Members,
    { signal }: MCPCallToolOptions = {},
  ): Promise<CallToolResult> {
    const client = this.#connected();
    const params = { name, arguments: args ?? {}, ...(meta && { _meta: meta }) };
    const options = { signal, timeout: signal ? NO_TIMEOUT : this.#options.timeout };
    // Version 1 takes a result schema before the options.
    const rest = client.getProtocolEra ? [options] : [undefined, options];
    try {
      const result = await client.callTool(params, ...rest);
      return { ...result, content: (result.content ?? []).map(readable) };
    } catch (cause) {
      if (signal?.aborted || wasRefused(cause)) throw cause;
      const lost = new Error(`The reply of the MCP server '${this.name}' was lost or unusable (${cause}).`, { cause });
      throw Object.assign(lost, { code: 'CONNECTION_CLOSED' });
    }
  }

  async callTool(
    name: string,
    args: Members,
    meta?: Members,
    options?: MCPCallToolOptions,
  ): Promise<CallToolResultContent> {
    return (await this.callToolResult(name, args, meta, options)).content;
  }
}

/** Only these show that the tool did not run. Each host words a broken connection in its own way. */
function wasRefused(error: Loose): boolean {
  const { name, code, message, cause } = error ?? {};
  // The SSE transports have the status only in their message.
  const status = error?.status ?? /^Error POSTing to endpoint \(HTTP (\d+)/.exec(message)?.[1] ?? code;
  // Both SDKs use the server's error class for a result that they turn down themselves.
  if (/^(Mcp|Protocol)Error$/.test(name) || code < -1) return !/structured ?content/i.test(message);
  return (
    (status >= 400 && status < 500 && !/408|499/.test(status)) ||
    /^(ECONNREFUSED|ConnectionRefused)$/.test(cause?.code ?? code) ||
    /^(Unauthorized|InsufficientScope)Error$/.test(name === 'Error' ? error.constructor.name : name)
  );
}

/**
 * Offers the tools of a connected MCP client to agents, over any transport.
 *
 * @example
 * await client.connect(new StdioClientTransport({ command: 'my-server' }));
 * const agent = new Agent({ name: 'Helper', mcpServers: [mcpServer(client)] });
 */
export function mcpServer(client: MCPClient, options: MCPServerOptions = {}): MCPServer {
  checkValue('mcpServer', 'client', client, [(it) => (it as Loose)?.getServerCapabilities, "the MCP SDK's Client"]);
  checkServerOptions('mcpServer', options);
  return new ClientServer(options, client);
}
