// The one program that every host runs, against the model server in support/model-server.mjs.
import { Agent, MaxTurnsExceededError, openaiChat, RunState, run, tool } from 'flyball';
import { END, graph } from 'flyball/flows';
import { memoryStore } from 'flyball/stores';
import { assistantMessage, ScriptedModel } from 'flyball/testing';

function expect(actual, expected) {
  const [got, wanted] = [JSON.stringify(actual), JSON.stringify(expected)];
  if (got !== wanted) throw new Error(`expected ${wanted}, got ${got}`);
}

const failureOf = (promise) =>
  promise.then(
    () => Promise.reject(new Error('the run did not fail')),
    (error) => error,
  );

/** `script` names what the model does. */
export function weatherAgent(baseURL, script, toolOptions) {
  const weather = tool({
    name: 'weather',
    description: 'The weather in a city',
    parameters: { type: 'object', properties: { city: { type: 'string' } }, required: ['city'] },
    execute: ({ city }) => `sun in ${city}`,
    ...toolOptions,
  });
  return new Agent({ name: 'Forecaster', model: openaiChat(script, { baseURL }), tools: [weather] });
}

const checks = {
  async 'tool run'(baseURL) {
    const { finalOutput, report } = await run(weatherAgent(baseURL, 'one-call'), 'Tromsø ☀️');
    expect([finalOutput, report.reason, report.turns], ['The tool said: sun in Tromsø ☀️', 'completed', 2]);
  },

  // Text goes into the wasm in two parts, and the cut between them may fall anywhere in an emoji.
  async emoji() {
    const long = Array.from({ length: 8 }, (_, extra) => `${'📦'.repeat(40)}${'a'.repeat(extra)}`);
    const texts = ['📦a', ...long, `${'a'.repeat(70)}📦`, `${'a'.repeat(70)}é`];
    const agent = new Agent({ name: 'Echo', model: new ScriptedModel(texts.map(() => [assistantMessage('ok')])) });
    for (const text of texts) expect((await run(agent, text)).history[0].content, text);
  },

  async stream(baseURL) {
    const result = await run(weatherAgent(baseURL, 'one-call'), 'Tromsø', { stream: true });
    const reader = result.toTextStream().getReader();
    const pieces = [];
    for (let read = await reader.read(); !read.done; read = await reader.read()) pieces.push(read.value);
    await result.completed;
    expect([pieces.length > 1, pieces.join('')], [true, 'The tool said: sun in Tromsø']);
    expect(result.finalOutput, pieces.join(''));
  },

  async maxTurns(baseURL) {
    const error = await failureOf(run(weatherAgent(baseURL, 'runaway'), 'Oslo', { maxTurns: 3 }));
    expect([error.name, error instanceof MaxTurnsExceededError], ['MaxTurnsExceededError', true]);
    expect([error.report.reason, error.report.turns, error.report.toolCalls], ['max_turns', 3, 3]);
  },

  async 'tool timeout'(baseURL) {
    let signal;
    const execute = (_args, _context, details) => {
      signal = details.signal;
      return new Promise(() => {});
    };
    const { finalOutput, report } = await run(weatherAgent(baseURL, 'one-call', { execute, timeoutMs: 50 }), 'Oslo');
    expect(finalOutput.includes('timed out after 50ms'), true);
    expect([signal.aborted, report.effects[0].status], [true, 'unknown']);
  },

  async abort(baseURL) {
    const [id, controller] = [`id${Math.random()}`, new AbortController()];
    const failure = failureOf(run(weatherAgent(baseURL, 'silent'), id, { signal: controller.signal }));
    await Promise.race([failure, fetch(`${baseURL}/arrived/${id}`)]);
    controller.abort();
    const error = await failure;
    expect([error.name, error.report?.reason], ['AbortError', 'aborted']);
    expect((await fetch(`${baseURL}/closed/${id}`)).status, 204);
  },

  async resume(baseURL) {
    let executions = 0;
    const agent = weatherAgent(baseURL, 'three-calls', { execute: () => `call ${++executions}` });
    const { state } = await failureOf(run(agent, 'Oslo', { maxTurns: 2 }));
    const { finalOutput } = await run(agent, await RunState.fromString(agent, state.toString()), { maxTurns: 4 });
    expect([finalOutput, executions], ['The tool said: call 3', 3]);
  },

  async 'concurrent runs'(baseURL) {
    const agent = weatherAgent(baseURL, 'one-call');
    const cities = Array.from({ length: 10 }, (_, index) => `city ${index}`);
    const results = await Promise.all(cities.map((city) => run(agent, city)));
    expect(
      results.map((result) => result.finalOutput),
      cities.map((city) => `The tool said: sun in ${city}`),
    );
  },

  // These work together only if every entry shares one copy of the core and of the wasm.
  async subpaths() {
    const agent = new Agent({ name: 'Greeter', model: new ScriptedModel([[assistantMessage('hello')]]) });
    const greet = async (_state, step) => ({ greeting: (await step.run(agent, 'hi')).finalOutput });
    const flow = graph({ start: 'greet', nodes: { greet }, edges: { greet: END } });
    const { finalOutput, state } = await flow.run({}, { store: memoryStore(), runId: 'greeting' });
    expect([finalOutput, state instanceof RunState], [{ greeting: 'hello' }, true]);
  },
};

/** Each check's outcome by name: 'ok', or what went wrong. */
export async function conform(baseURL) {
  const outcomes = {};
  for (const [name, check] of Object.entries(checks)) {
    outcomes[name] = await check(baseURL).then(
      () => 'ok',
      (error) => `${error}\n${error.stack}`,
    );
  }
  return outcomes;
}
