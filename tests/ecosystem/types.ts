// Compiled by types.test.mjs, and never run.
import { anthropic } from '@ai-sdk/anthropic';
import { Client } from '@modelcontextprotocol/client';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { trace } from '@opentelemetry/api';
import { toStandardJsonSchema } from '@valibot/to-json-schema';
import type { UIMessage } from 'ai';
import { type } from 'arktype';
import { Agent, run, tool } from 'flyball';
import { aisdk, chatResponse, type RunMetadata, toUIMessageResponse } from 'flyball/ai-sdk';
import { MCPServerStreamableHttp, mcpServer } from 'flyball/mcp';
import { openTelemetry } from 'flyball/otel';
import { keyProxy } from 'flyball/proxy';
import { memoryStore } from 'flyball/stores';
import * as v from 'valibot';
import { z } from 'zod';

type Order = { count: number; tags: string[] };
type Same<A, B> = 0 extends 1 & A ? false : [A, B] extends [B, A] ? true : false;
declare function isOrder<T>(value: T): Same<T, Order>;

const split = (text: string): string[] => text.split(',');
const zod = z.object({ count: z.number(), tags: z.string().transform(split) });
const valibot = toStandardJsonSchema(v.object({ count: v.number(), tags: v.pipe(v.string(), v.transform(split)) }));
const ark = type({ count: 'number', tags: type('string').pipe(split) });

tool({ name: 'a', description: '', parameters: zod, execute: (args) => isOrder(args) satisfies true });
tool({ name: 'a', description: '', parameters: valibot, execute: (args) => isOrder(args) satisfies true });
tool({ name: 'a', description: '', parameters: ark, execute: (args) => isOrder(args) satisfies true });
// @ts-expect-error: an order has no such member.
tool({ name: 'a', description: '', parameters: ark, execute: (args) => args.price });

const byZod = (await run(new Agent({ name: 'A', outputType: zod }), 'Go')).finalOutput;
const byValibot = (await run(new Agent({ name: 'A', outputType: valibot }), 'Go')).finalOutput;
const byArk = (await run(new Agent({ name: 'A', outputType: ark }), 'Go')).finalOutput;
if (byZod && byValibot && byArk) [isOrder(byZod), isOrder(byValibot), isOrder(byArk)] satisfies true[];

const info = { name: 'test', version: '1' };
const agent = new Agent({
  name: 'A',
  model: aisdk(anthropic('claude-sonnet-4-5')),
  mcpServers: [
    mcpServer(new Client(info), { toolOptions: ({ annotations }) => ({ needsApproval: !annotations?.readOnlyHint }) }),
    mcpServer(new ClientV1(info)),
    new MCPServerStreamableHttp({ url: 'http://127.0.0.1/mcp' }),
  ],
});
// @ts-expect-error: a name is no language model.
aisdk('claude-sonnet-4-5');

const observers = [openTelemetry({ tracer: trace.getTracer('app') })];
toUIMessageResponse(await run(agent, 'Go', { stream: true, observers })) satisfies Response;
await chatResponse(agent, new Request(''), { store: memoryStore(), context: { user: 'u1' }, maxTurns: 3 });
declare const message: UIMessage<RunMetadata>;
message.metadata?.turns satisfies number | undefined;
// @ts-expect-error: `authorize` is required.
keyProxy({ protocol: 'chat', models: ['small'] });

// A warning is among a stream's events only where limits are set.
const limited = await run(new Agent({ name: 'A' }), 'Go', { stream: true, limits: { tokens: 1000 } });
toUIMessageResponse(limited);
for await (const event of limited) if (event.type === 'budget_warning') event.max satisfies number;
for await (const event of await run(new Agent({ name: 'A' }), 'Go', { stream: true })) {
  event.type satisfies `${string}_stream_event`;
}
