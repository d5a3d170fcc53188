import { clip } from '../format';
import { usePages } from '../ui/pager';
import { Panel } from '../ui/panel';
import { Scroller } from '../ui/scroller';
import type { Snapshot } from './snapshot';

export function Conversation({ snapshot: { messages, isLive } }: { snapshot: Snapshot }) {
  const { shown, pager } = usePages(messages, 30, 'last');
  return (
    <Panel title="Conversation">
      {messages.length ? (
        <Scroller label="Messages" follows={isLive || messages.length > 1}>
          <ol class="messages">
            {shown.map(({ speaker, text, isUser }, index) => (
              <li key={index} class={isUser ? 'from-user' : undefined}>
                <b>{clip(speaker, 80)}</b>
                <p>{clip(text, 20_000)}</p>
              </li>
            ))}
          </ol>
        </Scroller>
      ) : (
        <p class="empty">What the model writes is streamed here.</p>
      )}
      {pager}
    </Panel>
  );
}
