// Every way in which flyball may differ from @openai/agents in this suite. docs/migration.md explains each by its name.
// A function takes the difference out of the two records; `only` keeps it to the programs that are about it.
// `null` marks one that a program pins with `differs`.

/** Calls `visit` on every object and array in a record. */
function each(node, visit) {
  if (typeof node !== 'object' || !node) return;
  visit(node);
  for (const member of Object.values(node)) each(member, visit);
}

/** Replaces `pattern` in every string of a record. */
function reword(record, pattern, replacement) {
  each(record, (node) => {
    for (const key in node) if (typeof node[key] === 'string') node[key] = node[key].replace(pattern, replacement);
  });
}

/** Removes the entries that `isExtra` picks from every array of a record. */
function remove(record, isExtra) {
  each(record, (node) => Array.isArray(node) && node.splice(0, Infinity, ...node.filter((entry) => !isExtra(entry))));
}

const only = (programs, level) => (setting) => programs.test(setting.program) && level(setting);
const onChat = (level) => (setting) => setting.protocol === 'chat' && level(setting);

const TOOL_FAILED = 'An error occurred while running the tool. Please try again.';

export const differences = {
  // What the model is told.
  'argument-reasons': only(/^refusesArgumentsOfTheWrongType/, ({ flyball }) =>
    reword(flyball, /Invalid arguments for tool 'add': a: .*received string/, TOOL_FAILED),
  ),
  'unknown-outcomes': only(/^tellsTheModelOfATimeout/, ({ flyball }) =>
    reword(flyball, / It may have acted\.[^|]*\./, ''),
  ),
  'nested-stops': only(/^survivesTheNestedTurnLimit/, ({ flyball }) =>
    reword(flyball, /Agent 'Inner' stopped before it finished: Max turns[^|]*ok "3"/, TOOL_FAILED),
  ),
  'nested-input-wording': only(/^explainsDescribedInput/, ({ peer, flyball }) =>
    reword([peer, flyball], /^You.*"text": ?"Hi".*- text \(string, required\) - What to translate\s*$/s, ''),
  ),
  'empty-arguments': only(/^takesEmptyArguments/, ({ peer, flyball }) => {
    reword(peer, /An error occurred while parsing.*/, 'ping done');
    each(peer, (node) => {
      if (node.arguments === '') node.arguments = '{}';
    });
    remove(flyball.hooks, (hook) => hook.includes('agent_tool'));
  }),
  'mcp-schemas': only(/^usesTheToolsOfAnMcpServer/, ({ peer }) =>
    each(peer.requests, (node) => {
      if (node.properties?.path) node.additionalProperties = false;
    }),
  ),

  // Stops.
  'added-input-checked-first': only(/^checksInputThatIsAddedLater/, ({ peer }) =>
    remove(peer, (entry) => entry[0] === 'refund' || /^tool_output|agent_tool/.test(entry)),
  ),
  'every-call-answered': ({ peer, flyball }) => {
    for (const [index, { error, events }] of flyball.runs.entries()) {
      const isOneMore = events.length === peer.runs[index]?.events.length + 1;
      if (error && isOneMore && /^tool_(output|called)/.test(events.at(-1))) events.pop();
    }
  },
  'session-keeps-calls': null,
  'paused-agent-tools': only(/^surfacesFromANestedAgentAfter|^savesANestedApproval/, ({ flyball }) => {
    const { history } = flyball.runs[0].result;
    if (/is waiting for an approval/.test(history.at(-1).output?.text)) history.length -= 2;
    reword(flyball.notes, /^in_progress$/, 'completed');
  }),
  'abort-at-once': only(/^makesNoCallOnceAborted|^abortsARunningTool/, ({ peer }) => peer.hooks.pop()),
  'paired-tool-hooks': only(/^endsTheRunFromAToolGuardrail/, ({ peer }) =>
    remove(peer.hooks, (hook) => hook.includes('ToolInputGuardrailTripwireTriggered')),
  ),
  'provider-errors': only(/^reportsAProvidersRefusal/, ({ peer }) => {
    peer.runs[0].error.name = 'ModelProviderError';
    peer.runs[0].error.message = 'The model request failed with status 400: Scripted failure.';
    delete peer.runs[0].error.inner;
  }),
  'handler-output-message': only(/^checksAHandlersOutput/, ({ flyball }) =>
    reword(flyball, /^Invalid run error handler finalOutput: .*/, 'Error details are redacted.'),
  ),
  'refused-options': only(/^asksForWhatFlyballLacks/, ({ peer }) => {
    for (const requests of Object.values(peer.requests)) requests.length = 0;
    peer.hooks = [];
  }),

  // Usage.
  'usage-estimates': ({ peer, flyball }) => {
    for (const [index, { result }] of peer.runs.entries()) {
      const ours = flyball.runs[index]?.result;
      if (!ours || !result?.rawResponses.some(({ tokens }) => tokens === 0)) continue;
      result.usage = { ...ours.usage, requests: result.usage.requests };
      for (const [at, response] of result.rawResponses.entries()) response.tokens ||= ours.rawResponses[at].tokens;
    }
  },
  'retries-not-counted': only(/^retries/, ({ peer }) => {
    const { usage, rawResponses } = peer.runs[0].result;
    usage.requests = rawResponses.length;
    usage.entries = usage.entries.filter(Boolean);
  }),
  'usage-survives-a-new-context': only(/^carriesTheContextThroughText/, ({ peer }) => {
    peer.runs[2].result.usage = peer.runs[1].result.usage;
  }),

  // Items and events.
  'repeated-call-ids': only(/^doesNotRepeatACallId/, ({ peer, flyball }) => {
    remove(
      flyball,
      (entry) => /same__2/.test(JSON.stringify(entry)) && (typeof entry === 'string' || entry.type || entry.role),
    );
    peer.runs[0].result.rawResponses[1].output = [];
  }),
  'extra-handoffs-dropped': only(/^takesTheFirstOfSeveral/, ({ peer }) =>
    peer.runs[0].result.rawResponses[0].output.pop(),
  ),
  'session-keeps-ids': only(/^(saves|remembersEarlierRuns|leavesOut|withholds)/, ({ peer, flyball }) =>
    each([peer, flyball], (node) => node.type === 'function_call' && delete node.id && delete node.providerData),
  ),
  'chat-provider-data': onChat(({ peer, flyball }) => {
    each(
      [peer, flyball],
      (node) => /^(function_call|output_text|refusal)$/.test(node.type) && delete node.providerData,
    );
    each(peer, (node) => {
      if (node.type === 'function_call') node.status ??= 'completed';
    });
  }),
  'response-done-last': ({ peer, protocol }) => {
    for (const { events } of protocol === 'responses' ? peer.runs : []) {
      for (let at = events.length - 2; at >= 0; at--) {
        const isDone = events[at].startsWith('raw response_done');
        if (isDone && events[at + 1] === 'raw model ') events.splice(at, 2, events[at + 1], events[at]);
      }
    }
  },
  'reasoning-deltas': ({ flyball }) => remove(flyball.runs, (event) => event === 'raw reasoning_delta '),

  // Requests.
  'assistant-text': ({ peer }) =>
    each(peer.requests, (node) => {
      if (node.role !== 'assistant' || node.id || !Array.isArray(node.content)) return;
      node.content = node.content.map((part) => part.text ?? part.refusal).join('');
      delete node.status;
    }),
  'output-schema-not-strict': only(/^checksAResultAgainstItsSchema/, ({ peer }) =>
    each(peer.requests, (node) => delete node.output_schema?.additionalProperties),
  ),
  'strict-handoffs': onChat(({ peer }) =>
    each(peer.requests, (node) => {
      if (node.function?.parameters) node.function.strict ??= true;
    }),
  ),
  'results-in-call-order': only(/^doesNotRerunFinishedSiblings|^runsToolsBeforeHandingOff/, ({ peer }) => {
    const { messages, input } = peer.requests.m1.at(-1);
    const items = messages ?? input;
    items.push(items.pop(), items.pop());
  }),
  'broken-arguments-wrapped': only(/^refusesArgumentsThatAreNotJson/, ({ flyball }) =>
    reword(flyball.requests, /^\{"invalid_arguments".*/, (text) => JSON.parse(text).invalid_arguments),
  ),
  'idle-reasoning-dropped': only(/^asksAgainAfterOnlyReasoning/, ({ peer }) =>
    remove(peer.requests, (item) => item.type === 'reasoning' || item.reasoning),
  ),
  'encrypted-reasoning': ({ flyball }) => {
    each(
      flyball.requests,
      (body) => body.store === false && remove(body.include, (it) => it === 'reasoning.encrypted_content'),
    );
  },
  'no-deferred-tools': only(/^receivesTheRequest/, ({ peer }) => each(peer.notes, (node) => delete node.deferLoading)),
};
