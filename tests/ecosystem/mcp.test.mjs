import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import * as v2 from '@modelcontextprotocol/client';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as TransportV1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { Agent, RunState, run, ToolCallError, tool, UserError } from 'flyball';
import { MCPServerStreamableHttp, mcpServer } from 'flyball/mcp';
import { assistantMessage, functionCall, ScriptedModel } from 'flyball/testing';
import { everything } from './support/everything.mjs';
import { until } from './support/loopback.mjs';

const INFO = { name: 'test', version: '1' };
const SLOW = ['trigger-long-running-operation', { duration: 4, steps: 1 }];
const inputSchema = { type: 'object', properties: {} };

/** An agent that makes each of `calls` in a turn of its own, and then answers. */
function calling(mcpServers, calls, config) {
  const turns = calls.map(([name, args]) => [functionCall(name.replaceAll('-', '_'), args)]);
  return new Agent({
    name: 'A',
    model: new ScriptedModel([...turns, [assistantMessage('Done')]]),
    mcpServers,
    ...config,
  });
}

const outputs = (result) =>
  result.history.filter((item) => item.type === 'function_call_result').map((item) => item.output);
const statuses = (result) => result.report.effects.map((effect) => effect.status);
const offered = (agent, turn = 0) => agent.model.calls[turn].request.tools.map((it) => it.name);

async function wrapped(Client, transport, options) {
  const client = new Client(INFO);
  await client.connect(transport);
  return mcpServer(client, options);
}

const sending = (status, type, body) => (response) => response.writeHead(status, { 'content-type': type }).end(body);
const answering =
  (members) =>
  (response, { id }) =>
    sending(200, 'application/json', JSON.stringify({ jsonrpc: '2.0', id, ...members }))(response);
const STRUCTURED = ['get-structured-content', { location: 'Chicago' }];

const ODD_REPLIES = {
  'cut JSON': ['unknown', sending(200, 'application/json', '{"jsonrpc":"2.0","resu')],
  'a page of HTML': ['unknown', sending(200, 'text/html', '<html>')],
  'status 408': ['unknown', sending(408, 'text/plain', 'Timeout')],
  'content of an unknown type': ['unknown', answering({ result: { content: [{ type: 'json', json: {} }] } })],
  'a result that lacks its structured content': ['unknown', answering({ result: { content: [] } }), ...STRUCTURED],
  'a result that breaks its schema': [
    'unknown',
    answering({ result: { content: [], structuredContent: {} } }),
    ...STRUCTURED,
  ],
  'status 401': ['error', sending(401, 'text/plain', 'Who?')],
  'status 429': ['error', sending(429, 'text/plain', 'Later')],
  "the server's own refusal": ['error', answering({ error: { code: -32602, message: 'Bad' } })],
  'a refusal with a code of its own': ['error', answering({ error: { code: 1001, message: 'Bad' } })],
};

const WAYS = {
  'SDK 1': (url, options) => wrapped(ClientV1, new TransportV1(new URL(url)), options),
  'SDK 2': (url, options) => wrapped(v2.Client, new v2.StreamableHTTPClientTransport(new URL(url)), options),
  async MCPServerStreamableHttp(url, options) {
    const server = new MCPServerStreamableHttp({ url, ...options });
    await Promise.all([server.connect(), server.connect()]);
    return server;
  },
};

for (const [way, open] of Object.entries(WAYS)) {
  describe(`server-everything through ${way}`, () => {
    async function connect(t, options) {
      const remote = await everything(t);
      const server = await open(remote.url, options);
      t.after(() => server.close());
      return { remote, servers: [server] };
    }

    test('text, images, resources and structured content reach the model', async (t) => {
      const { servers } = await connect(t, { useStructuredContent: true });
      const result = await run(
        calling(servers, [
          ['get-sum', { a: 2, b: 3 }],
          ['get-tiny-image', {}],
          ['get-resource-reference', { resourceType: 'Text', resourceId: 1 }],
          ['get-structured-content', { location: 'Chicago' }],
        ]),
        'Go',
      );
      const [sum, picture, resource, weather] = outputs(result);
      assert.match(sum[0].text, /is 5/);
      assert.match(picture.find((part) => part.type === 'input_image').image, /^data:image\/png;base64,iVBOR/);
      assert.match(resource[1].text, /plaintext resource/);
      assert.equal(typeof JSON.parse(weather.text).temperature, 'number');
      assert.deepEqual(statuses(result), ['ok', 'ok', 'ok', 'ok']);
    });

    test('bad arguments never leave, and an error result is a failure that the model reads', async (t) => {
      const { remote, servers } = await connect(t);
      const result = await run(
        calling(servers, [
          ['get-sum', { a: 'two' }],
          ['get-resource-reference', { resourceId: -1 }],
        ]),
        'Go',
      );
      assert.deepEqual(statuses(result), ['not_run', 'error']);
      assert.match(outputs(result)[1].text, /Invalid resourceId/);
      assert.match(result.report.lastToolError, /Invalid resourceId/);
      assert.equal(remote.heard('tools/call').length, 1);
    });

    test('a timeout cancels the request, and the call is not made again', async (t) => {
      const { remote, servers } = await connect(t, { timeout: 1000 });
      const result = await run(calling(servers, [SLOW, SLOW]), 'Go');
      assert.deepEqual(statuses(result), ['unknown', 'not_run']);
      await until('the server hears of it', () => remote.heard('notifications/cancelled').length);
      const cancelled = remote.heard('notifications/cancelled').map(({ params }) => params.requestId);
      assert.deepEqual(
        cancelled,
        remote.heard('tools/call').map(({ id }) => id),
      );
    });

    test('an abort cancels the request', async (t) => {
      const { remote, servers } = await connect(t);
      const controller = new AbortController();
      const ended = run(calling(servers, [SLOW]), 'Go', { signal: controller.signal }).catch((error) => error);
      await until('the call arrives', () => remote.heard('tools/call').length);
      controller.abort();
      assert.deepEqual([(await ended).name, statuses(await ended)], ['AbortError', ['unknown']]);
      await until('the server hears of it', () => remote.heard('notifications/cancelled').length);
    });

    test('a connection that breaks during a call leaves its outcome unknown', async (t) => {
      const { remote, servers } = await connect(t);
      remote.dropsCalls = true;
      const echo = ['echo', { message: 'once' }];
      const result = await run(calling(servers, [echo, echo]), 'Go');
      assert.deepEqual(statuses(result), ['unknown', 'not_run']);
      assert.match(outputs(result)[0].text, /may have acted/);
      assert.equal(remote.heard('tools/call').length, 1);
    });

    for (const [what, [status, answer, name = 'echo', args = { message: 'once' }]] of Object.entries(ODD_REPLIES)) {
      test(`${what} is ${status}`, async (t) => {
        const { remote, servers } = await connect(t);
        remote.answer = answer;
        const result = await run(
          calling(servers, [
            [name, args],
            [name, args],
          ]),
          'Go',
        );
        assert.deepEqual(statuses(result), status === 'unknown' ? ['unknown', 'not_run'] : ['error', 'error']);
      });
    }

    test('a cached list serves until the server says that it changed', async (t) => {
      const { remote, servers } = await connect(t, { cacheToolsList: true });
      const offer = async () => {
        const agent = calling(servers, [['echo', { message: 'hi' }]]);
        await run(agent, 'Go');
        return offered(agent);
      };
      await until('the client listens', () => remote.heard('GET').length);
      await offer();
      const listings = remote.heard('tools/list').length;
      assert.ok(!(await offer()).includes('added'));
      assert.equal(remote.heard('tools/list').length, listings);
      remote.server.registerTool('added', {}, () => ({ content: [] }));
      await until('the new tool is offered', async () => (await offer()).includes('added'));
    });
  });
}

for (const [way, Client] of [
  ['SDK 1', ClientV1],
  ['SDK 2', v2.Client],
]) {
  async function inMemory(t, list, call, options) {
    const server = new Server(INFO, { capabilities: { tools: {} } });
    server.setRequestHandler(ListToolsRequestSchema, ({ params }) => list(Number(params?.cursor ?? 0)));
    server.setRequestHandler(CallToolRequestSchema, call ?? (() => ({ content: [] })));
    const [near, far] = InMemoryTransport.createLinkedPair();
    await server.connect(far);
    t.after(() => server.close());
    return [await wrapped(Client, near, options)];
  }
  const pages = (last) => (page) => ({
    tools: [{ name: `t${page}`, inputSchema }],
    nextCursor: page < last ? `${page + 1}` : undefined,
  });

  test(`${way}: every page of tools is read, but not without end`, async (t) => {
    const agent = calling(await inMemory(t, pages(2)), []);
    await run(agent, 'Go');
    assert.deepEqual(offered(agent), ['t0', 't1', 't2']);
    await assert.rejects(run(calling(await inMemory(t, pages(Infinity)), []), 'Go'), /64/);
  });

  test(`${way}: a call may outlast the SDK's own 60 seconds`, async (t) => {
    const call = () => {
      t.mock.timers.tick(61_000);
      return { content: [{ type: 'text', text: 'late' }] };
    };
    const servers = await inMemory(t, pages(0), call);
    t.mock.timers.enable({ apis: ['setTimeout'] });
    assert.deepEqual(statuses(await run(calling(servers, [['t0', {}]]), 'Go')), ['ok']);
  });
}

describe('any object with the MCPServer interface', () => {
  function handMade(members, names = ['get-it', 'drop-it']) {
    const server = {
      name: 'shop',
      cacheToolsList: false,
      listings: 0,
      calls: [],
      async listTools() {
        this.listings++;
        return names.map((name) => ({ name, inputSchema: { type: 'object', properties: { id: { type: 'number' } } } }));
      },
      async callTool(name, args, meta) {
        this.calls.push([name, args, meta]);
        return [{ type: 'text', text: 'secret' }];
      },
      async invalidateToolsCache() {},
    };
    return Object.assign(server, members);
  }
  const GET = [['get-it', { id: 1 }]];

  test('is listed each turn, gives the same tools while nothing changes, and is called by its own names', async () => {
    const server = handMade({
      toolMetaResolver: ({ runContext, toolName }) => ({ user: runContext.context, toolName }),
    });
    const agent = calling([server], [...GET, ['get-it', { id: 2 }]]);
    const used = [];
    agent.on('agent_tool_start', (_context, it) => used.push(it));
    await run(agent, 'Go', { context: 'u1' });
    assert.equal(server.listings, 3);
    assert.ok(used.length === 2 && used[0] === used[1]);
    assert.deepEqual(server.calls[0], ['get-it', { id: 1 }, { user: 'u1', toolName: 'get-it' }]);
  });

  test('with cacheToolsList is listed once, until invalidateToolsCache', async () => {
    const server = handMade({ cacheToolsList: true });
    await run(calling([server], GET), 'Go');
    await run(calling([server], GET), 'Go');
    assert.equal(server.listings, 1);
    await server.invalidateToolsCache();
    await run(calling([server], GET), 'Go');
    assert.equal(server.listings, 2);
  });

  test('offers only what its filter allows', async () => {
    const byRole = async ({ runContext }, { name }) => runContext.context === 'admin' || name === 'get-it';
    for (const [toolFilter, expected] of [
      [{ allowedToolNames: ['get-it'] }, ['get_it']],
      [{ blockedToolNames: ['drop-it'] }, ['get_it']],
      [{ allowedToolNames: [] }, []],
      [byRole, ['get_it']],
    ]) {
      const agent = calling([handMade({ toolFilter })], []);
      await run(agent, 'Go', { context: 'guest' });
      assert.deepEqual(offered(agent), expected);
    }
  });

  test('may not share a name with another tool, unless names include the server', async () => {
    const own = tool({ name: 'get_it', description: '', parameters: inputSchema, execute() {} });
    const pair = [handMade(), handMade({ name: 'bank' })];
    for (const agent of [
      calling(pair, []),
      calling([handMade()], [], { tools: [own] }),
      calling([handMade({}, ['get-it', 'get.it'])], []),
    ]) {
      await assert.rejects(run(agent, 'Go'), (error) => error instanceof UserError && /"get_it"/.test(error.message));
      assert.equal(agent.model.calls.length, 0);
    }
    await run(calling(pair, [['mcp_bank__get_it', {}]], { mcpConfig: { includeServerInToolNames: true } }), 'Go');
    assert.deepEqual(
      pair.map(({ calls }) => calls.length),
      [0, 1],
    );
  });

  test('has strict schemas only when asked', async () => {
    for (const convertSchemasToStrict of [false, true]) {
      const agent = calling([handMade()], [], { mcpConfig: { convertSchemasToStrict } });
      await run(agent, 'Go');
      const [{ strict, parameters }] = agent.model.firstCall.request.tools;
      assert.deepEqual([strict, parameters.required], convertSchemasToStrict ? [true, ['id']] : [false, undefined]);
    }
  });

  test("has a throw worded by its errorFunction, or else by the agent's", async () => {
    const failing = (errorFunction) => [handMade({ errorFunction, callTool: () => Promise.reject(new Error('down')) })];
    const config = { mcpConfig: { errorFunction: ({ error }) => `agent: ${error.message}` } };
    assert.equal(
      outputs(
        await run(
          calling(
            failing(() => 'own'),
            GET,
            config,
          ),
          'Go',
        ),
      )[0].text,
      'own',
    );
    assert.equal(outputs(await run(calling(failing(), GET, config), 'Go'))[0].text, 'agent: down');
    await assert.rejects(run(calling(failing(null), GET, config), 'Go'), ToolCallError);
  });

  test('has guardrails on its input, and on its output even when that is an error', async () => {
    const reject = [{ name: 'no', run: async () => ({ behavior: { type: 'rejectContent', message: 'withheld' } }) }];
    const guardsInput = handMade({ toolInputGuardrails: reject });
    const callToolResult = async () => ({ isError: true, content: [{ type: 'text', text: 'secret' }] });
    for (const server of [guardsInput, handMade({ toolOutputGuardrails: reject, callToolResult })]) {
      assert.equal(outputs(await run(calling([server], GET), 'Go'))[0].text, 'withheld');
    }
    assert.deepEqual(guardsInput.calls, []);
  });

  test('can ask for approval through toolOptions, across a saved state', async () => {
    const server = handMade({ toolOptions: ({ name }) => ({ needsApproval: name === 'drop-it' }) });
    const agent = calling([server], [...GET, ['drop-it', { id: 1 }]]);
    const state = await RunState.fromString(agent, (await run(agent, 'Go')).state.toString());
    assert.equal(server.calls.length, 1);
    state.approve(state.getInterruptions()[0]);
    await run(agent, state);
    assert.deepEqual(
      server.calls.map(([name]) => name),
      ['get-it', 'drop-it'],
    );
  });
});

test('mistakes are named', async () => {
  const url = 'http://127.0.0.1:1/mcp?key=secret';
  await assert.rejects(
    run(calling([new MCPServerStreamableHttp({ url })], []), 'Go'),
    /not connected\. Await its connect/,
  );
  assert.throws(() => new MCPServerStreamableHttp({ url, logger: console }), /`logger` is not supported/);
  assert.throws(
    () => new MCPServerStreamableHttp({ url, toolFilter: { allowed: ['a'] } }),
    /`allowed` is not supported/,
  );
  assert.throws(() => mcpServer(url), UserError);
});

test("a status that only the error's message gives, as on the SSE transports, is read too", async () => {
  const statusAfter = async (status) => {
    const client = Object.assign(new v2.Client(INFO), {
      listTools: async () => ({ tools: [{ name: 'pay', inputSchema }] }),
      getServerCapabilities: () => ({ tools: {} }),
      callTool: () => Promise.reject(new Error(`Error POSTing to endpoint (HTTP ${status}): No`)),
    });
    Object.defineProperty(client, 'transport', { value: {} });
    return statuses(await run(calling([mcpServer(client)], [['pay', {}]]), 'Go'))[0];
  };
  assert.deepEqual([await statusAfter(403), await statusAfter(502)], ['error', 'unknown']);
});

test('a connection that breaks is unknown in whatever words the host has for it, as workerd does', async (t) => {
  const { url } = await everything(t);
  const breaking = (to, init) =>
    init.body?.includes('tools/call') ? Promise.reject(new Error('Network connection lost.')) : fetch(to, init);
  const server = await WAYS.MCPServerStreamableHttp(url, { fetch: breaking });
  t.after(() => server.close());
  const echo = ['echo', { message: 'once' }];
  assert.deepEqual(statuses(await run(calling([server], [echo, echo]), 'Go')), ['unknown', 'not_run']);
});
