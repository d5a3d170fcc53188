// One agent and its tools.
import { tool } from 'flyball';
import { agentJob } from '../run/job';
import { textParameters } from '../text-parameters';
import type { Scenario } from './scenario';

export const healthy: Scenario = {
  title: 'Order look-up',
  story: 'A healthy run: two tools in parallel, one more, and an answer.',
  tip: 'Set max turns to 2 to see how a run that was making progress is diagnosed.',
  prompt: 'Where is my order 1042?',
  preset: { toolCalls: '8', tokens: '2000', costUsd: '0.02', durationMs: '15000' },
  build(stage, prompt) {
    const order = { item: 'Copper kettle', parcel: 'NX-77', giftNote: '<b>Happy birthday!</b>' };
    const agent = stage.agent({
      name: 'Support',
      tools: [
        stage.lookUp({ name: 'get_order', parameter: 'order', takesMs: 520, answer: () => order }),
        stage.lookUp({ name: 'get_payment', parameter: 'order', takesMs: 340, answer: () => 'Paid: $49.00' }),
        stage.lookUp({ name: 'track_parcel', parameter: 'parcel', takesMs: 420, answer: () => 'Out for delivery' }),
      ],
      script({ results }) {
        if (!results('get_order').length) {
          return {
            say: 'Let me look that up.',
            calls: [
              ['get_order', { order: '1042' }],
              ['get_payment', { order: '1042' }],
            ],
          };
        }
        const [place] = results('track_parcel');
        if (!place) return { calls: [['track_parcel', { parcel: order.parcel }]] };
        return { say: `I found order 1042, a copper kettle. The carrier says: ${place}` };
      },
      bestSoFar: 'I have not tracked the parcel yet, so I cannot say where order 1042 is.',
    });
    return agentJob(agent, prompt);
  },
};

export const runaway: Scenario = {
  title: 'Runaway loop',
  story: 'The search finds nothing, and the model asks the same thing again, for ever.',
  tip: 'Set loop detection to Stop to end it sooner, or turn on wrap up to get an answer anyway.',
  prompt: 'Find my order for the blue teapot.',
  build(stage, prompt) {
    const remarks = ['Let me search for that order.', 'Nothing yet. I will search again.', 'One more try.'];
    const agent = stage.agent({
      name: 'Support',
      tools: [
        stage.lookUp({ name: 'search_orders', parameter: 'query', takesMs: 130, answer: () => 'No orders found.' }),
      ],
      script: ({ results }) => ({
        say: remarks[results('search_orders').length],
        calls: [['search_orders', { query: 'blue teapot' }]],
      }),
      bestSoFar: 'I found no order for a blue teapot. Could you send me the order number?',
    });
    return agentJob(agent, prompt);
  },
};

export const hungTool: Scenario = {
  title: 'Hung tool',
  story: 'The courier never replies. The call times out, and when the model asks again it is not booked twice.',
  tip: 'Clear the tool timeout and set an idle time, or press Stop while the tool hangs.',
  prompt: 'Book a courier for order 1042.',
  preset: { toolTimeoutMs: '1500' },
  build(stage, prompt) {
    const book = tool({
      name: 'book_courier',
      description: 'Books a pick-up.',
      parameters: textParameters('order'),
      timeoutMs: stage.toolTimeoutMs,
      // It ignores its abort signal too.
      execute: () => new Promise(() => {}),
    });
    const remarks = ['Booking the courier now.', 'That timed out. I will book it again.'];
    const bestSoFar = 'The courier did not reply. The booking may have gone through, so please check before rebooking.';
    const agent = stage.agent({
      name: 'Dispatch',
      tools: [book],
      script({ results }) {
        const say = remarks[results('book_courier').length];
        return say ? { say, calls: [['book_courier', { order: '1042' }]] } : { say: bestSoFar };
      },
      bestSoFar,
    });
    return agentJob(agent, prompt);
  },
};
