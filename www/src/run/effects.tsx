import type { RunEffect } from 'flyball';
import { clip } from '../format';
import { Badge } from '../ui/badge';
import { usePages } from '../ui/pager';
import { Panel } from '../ui/panel';
import { Scroller } from '../ui/scroller';

export function Effects({ effects }: { effects: RunEffect[] }) {
  const { shown, pager } = usePages(effects, 25, 'first');
  const counts = new Map<string, number>();
  for (const { status } of effects) counts.set(status, (counts.get(status) ?? 0) + 1);
  const tally = [...counts].map(([status, count]) => `${count} ${status.replaceAll('_', ' ')}`).join(' · ');
  return (
    <Panel title="Effects" actions={<span class="hint">{tally}</span>}>
      {effects.length ? (
        <Scroller label="Calls that the model asked for">
          <table>
            <thead>
              <tr>
                <th scope="col">Tool</th>
                <th scope="col">Arguments</th>
                <th scope="col">Status</th>
                <th scope="col" class="on-wide">
                  Idempotency key
                </th>
              </tr>
            </thead>
            <tbody>
              {shown.map(({ tool, args, status, idempotencyKey }, index) => (
                <tr key={index}>
                  <td class="mono">{clip(tool, 80)}</td>
                  <td class="mono loose">{clip(JSON.stringify(args) ?? '', 300)}</td>
                  <td>
                    <Badge status={status} />
                  </td>
                  <td class="mono quiet on-wide">{clip(idempotencyKey ?? '', 80)}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </Scroller>
      ) : (
        <p class="empty">No tool was called.</p>
      )}
      {pager}
    </Panel>
  );
}
