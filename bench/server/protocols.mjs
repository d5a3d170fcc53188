// A scripted reply as each protocol sends it. A reply is `{ deltas }` for text, or `{ deltas, tool }` for a call whose
// arguments they spell. Each protocol gives its whole `body`, and its `events` as a stream. Only Chat Completions can
// make the call several `times` at once, and Gemini streams no call, since no row needs more.

const data = (event) => `data: ${JSON.stringify(event)}\n\n`;
const named = (event) => `event: ${event.type}\n${data(event)}`;

function chat({ deltas, tool, times = 1 }, id) {
  const head = { id: `chatcmpl-${id}`, created: 1, model: 'scripted' };
  const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };
  const finish_reason = tool ? 'tool_calls' : 'stop';
  const ids = Array.from({ length: times }, (_, at) => `call_${id}${at ? `_${at}` : ''}`);
  const calls = (text) => ids.map((id) => ({ id, type: 'function', function: { name: tool, arguments: text } }));
  const message = tool ? { content: null, tool_calls: calls(deltas.join('')) } : { content: deltas.join('') };
  const numbered = (list) => ({ tool_calls: list.map((call, index) => ({ index, ...call })) });
  const chunk = (delta, finish_reason = null, more = {}) =>
    data({ ...head, object: 'chat.completion.chunk', choices: [{ index: 0, delta, finish_reason }], ...more });
  const piece = (text) => (tool ? numbered(ids.map(() => ({ function: { arguments: text } }))) : { content: text });
  return {
    body: {
      ...head,
      object: 'chat.completion',
      choices: [{ index: 0, message: { role: 'assistant', ...message }, finish_reason }],
      usage,
    },
    events: [
      chunk({ role: 'assistant', ...(tool ? numbered(calls('')) : { content: '' }) }),
      ...deltas.map((text) => chunk(piece(text))),
      chunk({}, finish_reason, { usage }),
      'data: [DONE]\n\n',
    ],
  };
}

function responses({ deltas, tool }, id) {
  const text = deltas.join('');
  const item = tool
    ? { type: 'function_call', id: `fc_${id}`, call_id: `call_${id}`, name: tool, arguments: text }
    : {
        type: 'message',
        id: `msg_${id}`,
        role: 'assistant',
        content: [{ type: 'output_text', text, annotations: [] }],
      };
  item.status = 'completed';
  const head = { id: `resp_${id}`, object: 'response', created_at: 1, model: 'scripted' };
  const usage = { input_tokens: 100, output_tokens: 10, total_tokens: 110 };
  const body = { ...head, status: 'completed', output: [item], usage };
  const place = { item_id: item.id, output_index: 0, content_index: 0 };
  const [kind, empty] = tool ? ['function_call_arguments', { arguments: '' }] : ['output_text', { content: [] }];
  const events = [
    { type: 'response.created', response: { ...head, status: 'in_progress', output: [] } },
    { type: 'response.output_item.added', output_index: 0, item: { ...item, status: 'in_progress', ...empty } },
    ...deltas.map((delta) => ({ type: `response.${kind}.delta`, ...place, delta })),
    { type: 'response.output_item.done', output_index: 0, item },
    { type: 'response.completed', response: body },
  ];
  return { body, events: events.map((event, sequence_number) => named({ ...event, sequence_number })) };
}

function anthropic({ deltas, tool }, id) {
  const text = deltas.join('');
  const head = { id: `msg_${id}`, type: 'message', role: 'assistant', model: 'scripted' };
  const usage = { input_tokens: 100, output_tokens: 10 };
  const block = tool
    ? { type: 'tool_use', id: `toolu_${id}`, name: tool, input: JSON.parse(text) }
    : { type: 'text', text };
  const stop = { stop_reason: tool ? 'tool_use' : 'end_turn', stop_sequence: null };
  const piece = (text) => (tool ? { type: 'input_json_delta', partial_json: text } : { type: 'text_delta', text });
  const events = [
    { type: 'message_start', message: { ...head, content: [], usage } },
    { type: 'content_block_start', index: 0, content_block: { ...block, ...(tool ? { input: {} } : { text: '' }) } },
    ...deltas.map((text) => ({ type: 'content_block_delta', index: 0, delta: piece(text) })),
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: stop, usage },
    { type: 'message_stop' },
  ];
  return { body: { ...head, content: [block], ...stop, usage }, events: events.map(named) };
}

function gemini({ deltas, tool }, id) {
  const text = deltas.join('');
  const usageMetadata = { promptTokenCount: 100, candidatesTokenCount: 10, totalTokenCount: 110 };
  const chunk = (part, isLast) => ({
    candidates: [{ index: 0, content: { role: 'model', parts: [part] }, ...(isLast && { finishReason: 'STOP' }) }],
    ...(isLast && { usageMetadata }),
    responseId: `reply_${id}`,
  });
  return {
    body: chunk(tool ? { functionCall: { name: tool, args: JSON.parse(text) } } : { text }, true),
    events: deltas.map((text, index) => data(chunk({ text }, index === deltas.length - 1))),
  };
}

export const PROTOCOLS = { chat, responses, anthropic, gemini };
