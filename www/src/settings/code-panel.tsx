import { CopyButton } from '../ui/copy-button';
import { Panel } from '../ui/panel';

/** Splitting on it gives plain text, then a string, a comment or a keyword, in turn. */
const TOKEN = /('(?:\\.|[^'\\])*'|\/\*.*?\*\/|\/\/.*|\b(?:import|from|const|await|new|try|catch|true|null)\b)/;

const kindOf = (token: string): string => ({ "'": 'string', '/': 'comment' })[token[0]] ?? 'keyword';

export function CodePanel({ code }: { code: string }) {
  const actions = (
    <>
      <CopyButton label="Copy link" text={() => location.href} />
      <CopyButton label="Copy code" text={() => code} />
    </>
  );
  return (
    <Panel title="These settings as code" actions={actions}>
      <pre class="code">
        <code>
          {code.split(TOKEN).map((part, index) => (index % 2 ? <span class={kindOf(part)}>{part}</span> : part))}
        </code>
      </pre>
    </Panel>
  );
}
