'use client';

import { useChat } from '@ai-sdk/react';
import { getToolName, isToolUIPart, lastAssistantMessageIsCompleteWithApprovalResponses } from 'ai';

export default function Page() {
  const { messages, status, error, sendMessage, stop, addToolApprovalResponse } = useChat({
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
  });
  const isBusy = status === 'submitted' || status === 'streaming';

  return (
    <main>
      {messages.map(({ id, role, parts, metadata }) => (
        <section key={id}>
          <h3>{role === 'user' ? 'You' : 'Support'}</h3>
          {parts.map((part, index) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: parts have no id, and are only ever added at the end.
            <Part key={index} part={part} decide={addToolApprovalResponse} />
          ))}
          {metadata && <small>{`${metadata.reason}, turns: ${metadata.turns}`}</small>}
        </section>
      ))}
      {error && <p role="alert">{error.message}</p>}
      <form action={(form) => void sendMessage({ text: form.get('text') })}>
        <input name="text" aria-label="Message" placeholder="Refund order 42" required />
        <button type="submit" disabled={isBusy}>
          Send
        </button>
        <button type="button" disabled={!isBusy} onClick={stop}>
          Stop
        </button>
      </form>
    </main>
  );
}

function Part({ part, decide }) {
  if (part.type === 'text') return <p>{part.text}</p>;
  if (!isToolUIPart(part)) return null;
  return (
    <p>
      <code>{`${getToolName(part)}(${JSON.stringify(part.input)})`}</code>{' '}
      {part.state === 'approval-requested'
        ? [true, false].map((approved) => (
            <button key={approved} type="button" onClick={() => decide({ id: part.approval.id, approved })}>
              {approved ? 'Approve' : 'Deny'}
            </button>
          ))
        : (part.errorText ?? JSON.stringify(part.output) ?? part.state)}
    </p>
  );
}
