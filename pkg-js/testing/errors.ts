import type { RecordedModelCall } from './steps.js';

/** The run called the model after the script had ended. */
export class UnexpectedModelCallError extends Error {
  override name = 'UnexpectedModelCallError';
  readonly callIndex: number;
  readonly streamed: boolean;

  constructor({ index, streamed }: RecordedModelCall) {
    super(`The script has no step for model call ${index + 1}. Add one, or use ScriptedModel.repeating.`);
    this.callIndex = index;
    this.streamed = streamed;
  }
}

/** `assertComplete` found steps that no call had used. */
export class UnconsumedModelStepsError extends Error {
  override name = 'UnconsumedModelStepsError';

  constructor(readonly remainingSteps: number) {
    super(`The run ended with ${remainingSteps} of the script's steps unused.`);
  }
}

export type InvalidScriptedModelStepReason =
  | 'invalid_input'
  | 'unknown_step_type'
  | 'missing_response'
  | 'invalid_response'
  | 'missing_error'
  | 'missing_responder'
  | 'invalid_stream'
  | 'incompatible_call';

type StepFault = { reason: InvalidScriptedModelStepReason; inputIndex?: number; callIndex?: number; stepType?: string };

/** A step is malformed, or cannot serve the call that reached it. */
export class InvalidScriptedModelStepError extends Error {
  override name = 'InvalidScriptedModelStepError';
  declare readonly reason: InvalidScriptedModelStepReason;
  declare readonly inputIndex?: number;
  declare readonly callIndex?: number;
  declare readonly stepType?: string;

  constructor({ message, ...fault }: StepFault & { message: string }) {
    super(message);
    Object.assign(this, fault);
  }
}

/** The request's signal was aborted. */
export class ScriptedModelRequestAbortedError extends Error {
  override name = 'AbortError';

  constructor(readonly callIndex?: number) {
    super('The scripted model call was aborted.');
  }
}
