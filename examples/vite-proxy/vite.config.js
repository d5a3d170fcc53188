import { getRequestListener } from '@hono/node-server';
import { MODEL, proxy } from './proxy.js';

function mount(server) {
  server.middlewares.use('/api/model', getRequestListener(proxy, { overrideGlobalObjects: false }));
}

export default {
  define: { 'import.meta.env.MODEL': JSON.stringify(MODEL) },
  plugins: [{ name: 'key-proxy', configureServer: mount, configurePreviewServer: mount }],
};
