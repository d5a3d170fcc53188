import { UserError } from '../errors.js';
import { ANYTHING, FUNCTION, NAME, OBJECT, type Rule } from '../options.js';
import type { Loose } from '../types/index.js';
import { ClientServer, checkServerOptions, type MCPServerOptions } from './client-server.js';

export type MCPServerStreamableHttpOptions = MCPServerOptions & {
  url: string | URL;
  /** The longest that connecting may take. Default 60. */
  clientSessionTimeoutSeconds?: number;
  /** This and the rest go to the SDK's `StreamableHTTPClientTransport`. */
  requestInit?: RequestInit;
  fetch?: (url: string | URL, init?: RequestInit) => Promise<Response>;
  authProvider?: object;
  reconnectionOptions?: object;
  sessionId?: string;
};

const WHERE = 'MCPServerStreamableHttp';
const SECONDS: Rule = [(value) => typeof value === 'number' && value > 0 && value < 2e6, 'a number of seconds above 0'];

/** An MCP server at a URL. It needs the package `@modelcontextprotocol/client`. */
export class MCPServerStreamableHttp extends ClientServer {
  readonly #options: MCPServerStreamableHttpOptions;
  #connecting?: Promise<void>;
  #transport: Loose;

  constructor(options: MCPServerStreamableHttpOptions) {
    checkServerOptions(WHERE, options, {
      url: ANYTHING,
      clientSessionTimeoutSeconds: SECONDS,
      requestInit: OBJECT,
      fetch: FUNCTION,
      authProvider: OBJECT,
      reconnectionOptions: OBJECT,
      sessionId: NAME,
    });
    // The URL may hold a key, so it is neither printed nor used as the name.
    if (!/^https?:\/\/\S/i.test(String(options.url))) {
      throw new UserError(`${WHERE}: \`url\` must start with https:// or http://.`);
    }
    super(options);
    this.#options = options;
  }

  override async connect(): Promise<void> {
    if (this.isConnected) return;
    this.#connecting ??= this.#open().finally(() => {
      this.#connecting = undefined;
    });
    await this.#connecting;
  }

  async #open(): Promise<void> {
    const { Client, StreamableHTTPClientTransport } = await loadSdk();
    const { url, requestInit, fetch, authProvider, reconnectionOptions, sessionId } = this.#options;
    const { maxListPages: listMaxPages, clientSessionTimeoutSeconds = 60 } = this.#options;
    const tools = { autoRefresh: false, debounceMs: 0, onChanged: () => void this.invalidateToolsCache() };
    const client = new Client({ name: 'flyball', version: '1' }, { listMaxPages, listChanged: { tools } });
    const settings = { requestInit, fetch, authProvider, reconnectionOptions, sessionId };
    this.#transport = new StreamableHTTPClientTransport(new URL(url), settings);
    await client.connect(this.#transport, { timeout: clientSessionTimeoutSeconds * 1000 });
    this.use(client);
    await this.invalidateToolsCache();
  }

  override async close(): Promise<void> {
    // A server that is gone, or keeps no sessions, has nothing to free.
    await this.#connecting?.catch(() => {});
    if (this.isConnected) await this.#transport.terminateSession().catch(() => {});
    await super.close();
  }
}

async function loadSdk(): Promise<Loose> {
  try {
    // Within `try`, so that bundlers let an app that brings its own client go without this package.
    return await import('@modelcontextprotocol/client');
  } catch (cause) {
    throw new UserError(`${WHERE} needs the MCP SDK. Run: npm install @modelcontextprotocol/client`, undefined, cause);
  }
}
