// A stand-in for a payment service. It pays whenever it is asked to, so only the loop can prevent a second refund.
import { signal } from '@preact/signals';
import { plural } from '../format';
import { Panel } from '../ui/panel';

type Refund = { order: string; amount: string };

const STORAGE_KEY = 'flyball.ledger';

export const refunds = signal<Refund[]>([]);

function write(entries: Refund[]): void {
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(entries));
  refunds.value = entries;
}

export const payRefund = (refund: Refund): void => write([...refunds.value, refund]);
export const clearLedger = (): void => write([]);

export function reopenLedger(): void {
  refunds.value = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? '[]');
}

export function Ledger() {
  return (
    <Panel title="Ledger" actions={<span class="hint">{plural(refunds.value.length, 'refund')}</span>}>
      {refunds.value.length ? (
        <ul class="entries">
          {refunds.value.map(({ order, amount }, index) => (
            <li key={index}>
              Refund for order {order} <b>{amount}</b>
            </li>
          ))}
        </ul>
      ) : (
        <p class="empty">No money has moved.</p>
      )}
    </Panel>
  );
}
