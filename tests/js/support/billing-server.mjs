// A Chat Completions `fetch` that keeps its own books, so that a test can compare them with a run's limits.
import { readFileSync } from 'node:fs';
import { openaiChat } from 'flyball';

/** Texts with their counts from real tokenizers. */
export const SAMPLES = JSON.parse(readFileSync(new URL('../../fixtures/token-counts.json', import.meta.url)));

/** Counts each sample as `tokenizer` does, and what is left at four characters to a token. */
function countTokens(text, tokenizer) {
  let [tokens, rest] = [0, text];
  for (const sample of SAMPLES) {
    const pieces = rest.split(sample.text);
    tokens += (pieces.length - 1) * sample.tokens[tokenizer];
    rest = pieces.join('');
  }
  return tokens + Math.ceil(rest.length / 4);
}

export class BillingServer {
  requests = [];
  tokens = 0;
  costUsd = 0;
  inFlight = 0;
  mostInFlight = 0;

  /** It refuses an output limit above `maxOutput`, as providers do. */
  constructor({ tokenizer = 'cl100k', maxOutput = 4096 } = {}) {
    Object.assign(this, { tokenizer, maxOutput });
  }

  /**
   * `respond(body)` gives `{ text, calls, writes, usage }`. `writes` is how many tokens it wants to write, of which
   * all that are not in `text` or `calls` are hidden reasoning. With `usage: false` the reply has no counts.
   */
  model(respond, price = { input: 2, output: 8 }) {
    const fetch = (_url, { body, signal }) => this.#serve(JSON.parse(body), signal, respond, price);
    return openaiChat('test-model', { baseURL: 'http://127.0.0.1/v1', fetch, price });
  }

  async #serve(body, signal, respond, price) {
    const asked = body.max_tokens ?? body.max_completion_tokens;
    if (asked > this.maxOutput) {
      const message = `max_tokens is too large: ${asked}. This model supports at most ${this.maxOutput} completion tokens, whereas you provided ${asked}.`;
      return Response.json({ error: { message, param: 'max_tokens' } }, { status: 400 });
    }
    const count = (text) => countTokens(text, this.tokenizer);
    const read = ({ content, tool_calls = [] }) =>
      [content, ...tool_calls.map((call) => call.function.arguments)].join('');
    const input = body.messages.reduce(
      (sum, message) => sum + 4 + count(read(message)),
      count(JSON.stringify(body.tools ?? '')),
    );
    const number = this.requests.push(body);
    this.#bill(input, price.input);
    this.mostInFlight = Math.max(this.mostInFlight, ++this.inFlight);
    const { text = null, calls = [], writes = 0, usage = true } = await respond(body);
    this.inFlight--;
    // A request that is given up still costs its input.
    signal.throwIfAborted();

    const tool_calls = calls.map(([name, args], at) => ({
      id: `c${number}_${at}`,
      type: 'function',
      function: { name, arguments: JSON.stringify(args) },
    }));
    const message = { role: 'assistant', content: text, tool_calls };
    const wanted = Math.max(writes, count(read(message)));
    const output = Math.min(wanted, asked ?? this.maxOutput);
    this.#bill(output, price.output);
    if (output < count(read(message))) {
      message.content &&= message.content.slice(0, 4);
      for (const call of tool_calls) call.function.arguments = '';
    }
    const choices = [{ index: 0, message, finish_reason: output < wanted ? 'length' : 'stop' }];
    return Response.json({ choices, usage: usage ? { prompt_tokens: input, completion_tokens: output } : undefined });
  }

  #bill(tokens, perMillion) {
    this.tokens += tokens;
    this.costUsd += (tokens * perMillion) / 1e6;
  }
}
