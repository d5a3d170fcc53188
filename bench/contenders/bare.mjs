// The loop that one would write by hand: no checks, no timeouts, no state.
import { INSTRUCTIONS, PROMPT, SERVER, TOOL } from '../task.mjs';

async function readStream(body) {
  const [message, decoder] = [{ role: 'assistant', content: '' }, new TextDecoder()];
  let rest = '';
  for await (const chunk of body) {
    const events = (rest + decoder.decode(chunk, { stream: true })).split('\n\n');
    rest = events.pop();
    for (const event of events) {
      if (event === 'data: [DONE]') continue;
      const { content, tool_calls: calls = [] } = JSON.parse(event.slice('data: '.length)).choices[0].delta;
      message.content += content ?? '';
      for (const { index, ...call } of calls) {
        message.tool_calls ??= [];
        if (call.id) message.tool_calls[index] = call;
        else message.tool_calls[index].function.arguments += call.function.arguments;
      }
    }
  }
  return message;
}

export function toolAgent({ schema, execute, turns, stream }) {
  const tools = [{ type: 'function', function: { ...TOOL, parameters: schema } }];
  const headers = { 'content-type': 'application/json', authorization: `Bearer ${SERVER.apiKey}` };
  return async () => {
    const messages = [
      { role: 'system', content: INSTRUCTIONS },
      { role: 'user', content: PROMPT },
    ];
    for (let turn = 0; turn < turns; turn++) {
      const body = JSON.stringify({ model: 'scripted', messages, tools, stream });
      const response = await fetch(`${SERVER.baseURL}/chat/completions`, { method: 'POST', headers, body });
      const message = stream ? await readStream(response.body) : (await response.json()).choices[0].message;
      if (!message.tool_calls) return message.content;
      messages.push(message);
      for (const { id, function: call } of message.tool_calls) {
        messages.push({ role: 'tool', tool_call_id: id, content: await execute(JSON.parse(call.arguments)) });
      }
    }
  };
}
