// A side effect that must happen once.
import { signal } from '@preact/signals';
import { type Agent, NOT_RUN, run, tool } from 'flyball';
import { deleteRun, indexedDbStore, inspectRun } from 'flyball/stores';
import { agentJob } from '../run/job';
import { textParameters } from '../text-parameters';
import { clearLedger, payRefund, refunds, reopenLedger } from './ledger';
import type { Scenario } from './scenario';
import { type Stage, sleep } from './stage';

/** Holds the id of a run that is in progress. It belongs to this tab and outlives a reload. */
const RUN_IN_PROGRESS = 'flyball.run';
const BANK_REPLY_MS = 20_000;
const REFUNDED = 'Refunded $49.00';

export const isWaitingForBank = signal(false);

export const hasUnfinishedRefund = (): boolean => sessionStorage.getItem(RUN_IN_PROGRESS) !== null;

function refundAgent(stage: Stage, needsApproval: boolean, bankReply: (signal: AbortSignal) => Promise<void>): Agent {
  const refund = tool({
    name: 'refund',
    description: 'Pays an order back.',
    parameters: textParameters('order', 'amount'),
    needsApproval,
    timeoutMs: stage.toolTimeoutMs,
    async execute(args, _context, { signal }) {
      payRefund(args as { order: string; amount: string });
      await bankReply(signal);
      return REFUNDED;
    },
    reconcile(args) {
      const wasPaid = refunds.value.some(({ order }) => order === (args as { order: string }).order);
      return wasPaid ? `${REFUNDED} (found in the ledger)` : NOT_RUN;
    },
  });
  return stage.agent({
    name: 'Refunds',
    tools: [
      stage.lookUp({ name: 'get_order', parameter: 'order', takesMs: 300, answer: () => 'Paid: $49.00' }),
      refund,
    ],
    script({ results }) {
      if (!results('get_order').length) return { calls: [['get_order', { order: '1042' }]] };
      const [outcome] = results('refund');
      if (!outcome)
        return { say: 'I will refund it in full.', calls: [['refund', { order: '1042', amount: '$49.00' }]] };
      return { say: outcome.includes(REFUNDED) ? `Done. ${outcome}.` : `I cannot confirm a refund: ${outcome}` };
    },
    bestSoFar: 'I have not made the refund yet.',
  });
}

export const approval: Scenario = {
  title: 'Refund that waits for approval',
  story: 'The refund tool needs approval, so the run stops before any money moves.',
  tip: 'Take your time: waiting for a person does not count against the duration.',
  prompt: 'My kettle arrived dented. Please refund order 1042.',
  hasLedger: true,
  build(stage, prompt) {
    clearLedger();
    return agentJob(
      refundAgent(stage, true, (signal) => stage.pause(500, signal)),
      prompt,
    );
  },
};

async function slowBankReply(signal: AbortSignal): Promise<void> {
  isWaitingForBank.value = true;
  try {
    await sleep(BANK_REPLY_MS, signal);
  } finally {
    isWaitingForBank.value = false;
  }
}

const store = indexedDbStore('flyball-playground');

export const reload: Scenario = {
  title: 'Reload in the middle of a refund',
  story: 'The money has moved, but the bank is slow to say so. Reload the page: the run resumes from IndexedDB.',
  tip: 'The ledger pays whenever it is asked to. It ends with one refund because it is asked only once.',
  prompt: approval.prompt,
  hasLedger: true,
  durable: true,
  build(stage, prompt) {
    const unfinished = sessionStorage.getItem(RUN_IN_PROGRESS);
    const runId = unfinished ?? `refund-${crypto.getRandomValues(new Uint32Array(1))}`;
    if (unfinished) reopenLedger();
    else clearLedger();
    const agent = refundAgent(stage, false, slowBankReply);
    return {
      ...agentJob(agent, prompt),
      recall: () => inspectRun(store, runId),
      start(input, options) {
        sessionStorage.setItem(RUN_IN_PROGRESS, runId);
        return run(agent, input, { ...options, store, runId });
      },
      onStop(report) {
        sessionStorage.removeItem(RUN_IN_PROGRESS);
        // A journal that cannot be deleted is only a few kilobytes left behind.
        if (report?.reason === 'completed') deleteRun(store, runId).catch(() => {});
      },
    };
  },
};
