export { type MCPClient, type MCPServerOptions, mcpServer } from './client-server.js';
export { MCPServerStreamableHttp, type MCPServerStreamableHttpOptions } from './streamable-http.js';
