// One scripted reply, as each OpenAI protocol would send it: whole (`body`) and streamed (`events`).

const halves = (text) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)].filter(Boolean);
const joined = (pieces, kind) => {
  const texts = pieces.filter((piece) => piece.kind === kind).map((piece) => piece.text);
  return texts.length > 0 ? texts.join('') : null;
};

export function chat(pieces, id, model) {
  const head = { id, model, created: 1 };
  const usage = {
    prompt_tokens: 11,
    completion_tokens: 7,
    total_tokens: 18,
    prompt_tokens_details: { cached_tokens: 3 },
    completion_tokens_details: { reasoning_tokens: 2 },
  };
  const calls = pieces
    .filter((piece) => piece.kind === 'call')
    .map(({ callId, name, text }) => ({ id: callId, type: 'function', function: { name, arguments: text } }));
  const [content, refusal, reasoning] = ['say', 'refuse', 'think'].map((kind) => joined(pieces, kind));
  const finish_reason = calls.length > 0 ? 'tool_calls' : 'stop';
  const message = {
    role: 'assistant',
    content,
    refusal,
    ...(reasoning && { reasoning }),
    ...(calls.length > 0 && { tool_calls: calls }),
  };

  const deltas = [
    { role: 'assistant', content: content === '' ? '' : null },
    ...halves(reasoning ?? '').map((reasoning) => ({ reasoning })),
    ...halves(content ?? '').map((content) => ({ content })),
    ...halves(refusal ?? '').map((refusal) => ({ refusal })),
    ...calls.flatMap((call, index) => [
      { tool_calls: [{ ...call, index, function: { name: call.function.name, arguments: '' } }] },
      ...halves(call.function.arguments).map((part) => ({ tool_calls: [{ index, function: { arguments: part } }] })),
    ]),
  ];
  const chunk = (members) => ({ ...head, object: 'chat.completion.chunk', ...members });
  return {
    body: { ...head, object: 'chat.completion', choices: [{ index: 0, message, finish_reason }], usage },
    events: [
      ...deltas.map((delta) => chunk({ choices: [{ index: 0, delta, finish_reason: null }] })),
      chunk({ choices: [{ index: 0, delta: {}, finish_reason }] }),
      chunk({ choices: [], usage }),
    ]
      .map((event) => `data: ${JSON.stringify(event)}\n\n`)
      .concat('data: [DONE]\n\n'),
  };
}

function outputItem({ kind, text, name, callId }, id) {
  const status = 'completed';
  if (kind === 'call') return { id: `fc_${id}`, type: 'function_call', status, call_id: callId, name, arguments: text };
  if (kind === 'think') return { id: `rs_${id}`, type: 'reasoning', summary: [{ type: 'summary_text', text }] };
  const part = kind === 'say' ? { type: 'output_text', text, annotations: [] } : { type: 'refusal', refusal: text };
  return { id: `msg_${id}`, type: 'message', role: 'assistant', status, content: [part] };
}

const DELTA_EVENTS = {
  say: 'response.output_text.delta',
  refuse: 'response.refusal.delta',
  think: 'response.reasoning_summary_text.delta',
  call: 'response.function_call_arguments.delta',
};

export function responses(pieces, id, model) {
  const output = pieces.map((piece, index) => outputItem(piece, `${id}_${index}`));
  const usage = {
    input_tokens: 11,
    output_tokens: 7,
    total_tokens: 18,
    input_tokens_details: { cached_tokens: 3 },
    output_tokens_details: { reasoning_tokens: 2 },
  };
  const body = { id, object: 'response', created_at: 1, model, status: 'completed', output, usage };
  const events = [
    { type: 'response.created', response: { ...body, status: 'in_progress', output: [], usage: null } },
    ...output.flatMap((item, output_index) => {
      const { kind, text } = pieces[output_index];
      const empty = kind === 'call' ? { arguments: '' } : kind === 'think' ? { summary: [] } : { content: [] };
      return [
        { type: 'response.output_item.added', output_index, item: { ...item, ...empty } },
        ...halves(text).map((delta) => ({ type: DELTA_EVENTS[kind], output_index, item_id: item.id, delta })),
        { type: 'response.output_item.done', output_index, item },
      ];
    }),
    { type: 'response.completed', response: body },
  ];
  return {
    body,
    events: events.map(
      (event, sequence_number) => `event: ${event.type}\ndata: ${JSON.stringify({ ...event, sequence_number })}\n\n`,
    ),
  };
}
