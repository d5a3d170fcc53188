import type { RunObserver, RunStep } from 'flyball';
import type { FlowStreamEvent } from 'flyball/flows';
import type { Message, Snapshot } from './snapshot';

/** Gathers what a run says and does, over all its resumptions. */
export class Recording implements RunObserver {
  private readonly steps = new Map<string, RunStep>();
  private readonly warnings: Snapshot['warnings'] = [];
  private messages: Message[];
  /** The message that is being streamed. */
  private open?: Message;
  /** A reading of the run's clock, and the page's time at that reading. */
  private clock = { runMs: 0, pageMs: 0 };
  private lastSignOfLife = 0;

  constructor(
    prompt: string,
    private speaker: string,
  ) {
    this.messages = [{ speaker: 'User', text: prompt, isUser: true }];
  }

  restore({ steps, messages }: Snapshot): void {
    for (const step of steps) this.onStep(step);
    this.messages = messages.map((message) => (message.isUser ? message : { ...message, speaker: this.speaker }));
  }

  /** The run's clock stood still while it was stopped. */
  resumeClock(): void {
    this.clock.pageMs = this.lastSignOfLife = performance.now();
  }

  onStep(step: RunStep): void {
    this.steps.set(step.id, step);
    this.lastSignOfLife = performance.now();
    const runMs = step.endMs ?? step.startMs;
    if (runMs >= this.clock.runMs) this.clock = { runMs, pageMs: this.lastSignOfLife };
  }

  onWarning(warning: Snapshot['warnings'][number]): void {
    this.warnings.push(warning);
  }

  hear(event: FlowStreamEvent): void {
    this.lastSignOfLife = performance.now();
    if (event.type === 'agent_updated_stream_event') this.speaker = event.agent.name;
    else if (event.type === 'flow_event') this.speaker = event.node;
    else if (event.type !== 'raw_model_stream_event') return;
    else if (event.data.type === 'response_started') this.open = undefined;
    else if (event.data.type === 'output_text_delta' && event.data.delta) {
      if (!this.open) {
        this.open = { speaker: this.speaker, text: '' };
        this.messages.push(this.open);
      }
      this.open.text += event.data.delta;
    }
  }

  read(isLive: boolean): Pick<Snapshot, 'steps' | 'messages' | 'warnings' | 'nowMs' | 'idleMs' | 'isLive'> {
    const now = performance.now();
    return {
      steps: [...this.steps.values()],
      messages: [...this.messages],
      warnings: [...this.warnings],
      nowMs: this.clock.runMs + (isLive ? now - this.clock.pageMs : 0),
      idleMs: now - this.lastSignOfLife,
      isLive,
    };
  }
}
