// The samples that need the AI SDK, MCP or OpenTelemetry.
import assert from 'node:assert/strict';
import { linesPrintedBy, testPage } from '../manual/pages.mjs';
import { everything } from './support/everything.mjs';
import { chatProvider } from './support/provider.mjs';

const linesOf = (source, env) =>
  linesPrintedBy(source, { cwd: import.meta.dirname, env, flags: ['--preserve-symlinks'] });

testPage('docs/mcp.md', async (t, take) => {
  const { baseURL } = await chatProvider(t, ({ messages }, turn) =>
    turn === 1 ? { call: ['echo', { message: 'Two tickets' }] } : { text: messages.at(-1).content },
  );
  const source = `import { setOpenAIAPI } from 'flyball';
    setOpenAIAPI('chat_completions');
    ${take('js')}`;
  const env = { OPENAI_BASE_URL: baseURL, MCP_URL: (await everything(t)).url, MCP_TOKEN: 'unused' };
  assert.match((await linesOf(source, env)).join(), /Echo: Two tickets/);
});

testPage('docs/ai-sdk.md', async (t, take) => {
  const { baseURL } = await chatProvider(t, ({ model, messages }) => ({
    text: `${model} read ${messages.at(-1).content}`,
  }));
  const source = `import { memoryStore } from 'flyball/stores';
    import { createElement } from 'react';
    import { renderToString } from 'react-dom/server';
    const [store, requireUser] = [memoryStore(), () => ({ id: 'user-1' })];
    ${take('js')}
    const send = fetch;
    let reply;
    globalThis.fetch = async (url, init) => {
      if (url !== '/api/chat') return send(url, init);
      reply = await POST(new Request('http://127.0.0.1/api/chat', init));
      return reply.clone();
    };
    let chat;
    renderToString(createElement(() => void (chat = useAgentChat())));
    await chat.sendMessage({ text: 'Hello' });
    console.log(await reply.text());`;
  const stream = (await linesOf(source, { OPENAI_BASE_URL: baseURL, OPENAI_API_KEY: 'unused' })).join();
  assert.match(stream, /"delta":"gpt-5-mini read Hello".*"reason":"completed"/);
});

testPage('docs/opentelemetry.md', async (t, take) => {
  const { baseURL } = await chatProvider(t, () => ({ text: 'It has shipped.' }));
  const source = `import { trace } from '@opentelemetry/api';
    import { BasicTracerProvider } from '@opentelemetry/sdk-trace-base';
    import { Agent, openaiChat } from 'flyball';
    const printer = { onStart() {}, onEnd: (span) => console.log(span.name) };
    trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [printer] }));
    const agent = new Agent({ name: 'Support', model: openaiChat('gpt-5-mini', { baseURL: '${baseURL}' }) });
    ${take('js')}`;
  assert.deepEqual(await linesOf(source), ['chat gpt-5-mini', 'invoke_agent Support']);
});
