import { Agent, type MCPServer, user } from '@openai/agents';
import { add, boom, simple } from '../harness/fixtures.ts';
import { type Any, call, type Stage, say } from '../harness/stage.ts';

export async function sendsModelSettings({ model, play }: Stage) {
  const modelSettings = {
    temperature: 0.2,
    topP: 0.9,
    maxTokens: 64,
    parallelToolCalls: false,
    toolChoice: 'auto',
    store: false,
    reasoning: { effort: 'low' },
    text: { verbosity: 'high' },
    providerData: { user: 'u1' },
  } as const;
  await play(new Agent({ name: 'A', model: model(say('Hi')), tools: [add], modelSettings }), 'Go');
}

export async function laysTheAgentsSettingsOverTheRunners({ model, play, runner, protocol }: Stage) {
  const reasoning = protocol === 'chat' ? ({ effort: 'low' } as const) : ({ summary: 'auto' } as const);
  const agent = new Agent({
    name: 'A',
    model: model(say('Hi')),
    modelSettings: { temperature: 1, reasoning: { effort: 'high' } },
  });
  await play(agent, 'Go', {
    runner: runner({ model: model(), modelSettings: { temperature: 0, topP: 0.5, reasoning } }),
  });
}

export async function clonesAnAgent({ model, play }: Stage) {
  const original = new Agent({
    name: 'A',
    instructions: 'Original.',
    model: model(say('One'), say('Two')),
    tools: [add],
  });
  await play(original.clone({ name: 'B', instructions: 'Clone.' }), 'Go');
  await play(original, 'Go');
}

export async function filtersEachModelInput({ model, play }: Stage) {
  const agent = new Agent({
    name: 'A',
    instructions: 'Base.',
    model: model(call('log'), say('Done')),
    tools: [simple('log')],
  });
  await play(agent, [user('Old'), user('New')], {
    context: { tag: 't1' },
    callModelInputFilter: ({ modelData, agent, context }) => ({
      input: modelData.input.slice(1),
      instructions: `${modelData.instructions} ${agent.name} ${JSON.stringify(context)}`,
    }),
  });
}

export async function firesHooksInOrder({ model, play, runner, listen, note }: Stage) {
  const agent = new Agent({
    name: 'A',
    model: model(call('add', { a: 1, b: 2 }), call('log'), say('Done')),
    tools: [add, simple('log')],
  });
  listen(agent, 'agent');
  agent.once('agent_tool_end', (_context, tool, result) => note(tool.name, result));
  agent.on('agent_end', boom);
  agent.off('agent_end', boom);
  await play(agent, 'Go', { runner: runner() });
}

export async function failsWhenAHookThrows({ model, fails, note }: Stage) {
  const agent = new Agent({ name: 'A', model: model(call('pay')), tools: [simple('pay', () => note('paid'))] });
  agent.on('agent_tool_start', boom);
  await fails(Error, agent, 'Go');
}

export async function asksForWhatFlyballLacks({ model, perform, differs, protocol }: Stage) {
  const agent = (options = {}) => new Agent({ name: 'A', model: model(say('Hi')), ...options });
  const attempts = [
    () => perform(agent(), 'Go', { previousResponseId: 'resp_0' } as Any),
    () => perform(agent(), 'Go', { conversationId: 'conv_1' } as Any),
    () => perform(agent(), 'Go', { reasoningItemIdPolicy: 'omit' as Any }),
    () => perform(agent({ prompt: { promptId: 'pmpt_1' } }), 'Go'),
    async () => perform(agent({ modelSettings: { preserveRawUsage: true } }), 'Go'),
    () => perform(agent({ tools: [add, add] }), 'Go'),
    () => perform(agent({ tools: [{ ...add, providerData: { cached: true } }] }), 'Go'),
  ];
  if (protocol === 'chat')
    attempts.push(() => perform(agent({ modelSettings: { reasoning: { summary: 'auto' } } }), 'Go'));
  for (const attempt of attempts) {
    const outcome = await attempt().then(
      (result) => result.finalOutput,
      (error) => error.name,
    );
    differs('refused-options', outcome, { peer: 'Hi', flyball: 'UserError' });
  }
}

export async function usesTheToolsOfAnMcpServer({ model, play, note }: Stage) {
  const server: MCPServer = {
    name: 'files',
    cacheToolsList: false,
    connect: boom,
    close: boom,
    invalidateToolsCache: async () => {},
    listTools: async () => [
      {
        name: 'read-file',
        description: 'Reads.',
        inputSchema: {
          type: 'object',
          properties: { path: { type: 'string' } },
          required: ['path'],
          additionalProperties: false,
        },
      },
    ],
    callTool: async (name, args) => {
      note(name, args);
      return args?.path === 'a' ? [{ type: 'text', text: 'Contents' }] : boom();
    },
  };
  const replies = model(call('read_file', { path: 'a' }), call('read_file', { path: 'b' }), say('Read'));
  await play(new Agent({ name: 'A', model: replies, tools: [add], mcpServers: [server] }), 'Go');
}

export async function namesTheSourceOfRawEvents({ model, perform, note }: Stage) {
  await perform(new Agent({ name: 'A', model: model(say('Hi')) }), 'Go', {}, (event) => {
    if (event.type === 'raw_model_stream_event' && event.data.type === 'model') note(event.source, event.data.event);
  });
}

export async function overridesTheSystemPrompt({ model, play }: Stage) {
  class Prompted extends Agent {
    override async getSystemPrompt() {
      return 'From the subclass';
    }
  }
  await play(new Prompted({ name: 'A', instructions: 'Unused', model: model(say('Hi')) }), 'Go');
}
