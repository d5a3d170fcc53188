// The loop's stops as error objects.
import {
  AgentsError,
  CallbackTimeoutError,
  ContextOverflowError,
  GraphRecursionError,
  GuardrailExecutionError,
  InputGuardrailTripwireTriggered,
  LimitExceededError,
  LoopDetectedError,
  MaxTurnsExceededError,
  ModelBehaviorError,
  ModelProviderError,
  ModelRefusalError,
  ModelTimeoutError,
  OutputGuardrailTripwireTriggered,
  OutputTruncatedError,
  RunConflictError,
  StoreError,
  ToolCallError,
  ToolInputGuardrailTripwireTriggered,
  ToolOutputGuardrailTripwireTriggered,
  ToolTimeoutError,
  UserError,
} from '../errors.js';
import type { RunReport } from '../report.js';
import { isSensitiveDataLoggingEnabled } from '../tracing.js';
import type { Loose } from '../types/index.js';
import type { Stop } from './protocol.js';

class RunAbortedError extends AgentsError {
  override readonly code = 'ABORT_ERR';
}

/** Anything can be thrown, even something that throws when it is printed. */
export function describeThrown(error: unknown): string {
  try {
    return String(error).slice(0, 10_000);
  } catch {
    return 'an unprintable value';
  }
}

export function toError({ kind, message, cause: id, data }: Stop, thrown: unknown[]): unknown {
  // Of a failure that a resumed flow gives again, only the name and message of what was thrown are left.
  const cause: Loose = id === null ? data?.cause && Object.assign(new Error(), data.cause) : thrown[id];
  const result: Loose = thrown[data?.result];
  const details = {
    status: data?.status ?? undefined,
    code: data?.code,
    requestId: data?.requestId ?? undefined,
    cause,
  };
  switch (kind) {
    case 'thrown':
      return cause;
    case 'aborted':
    case 'interrupted': {
      const error = new RunAbortedError(cause?.message || message || 'The run was stopped.', undefined, cause);
      error.name = typeof cause?.name === 'string' ? cause.name : 'AbortError';
      return error;
    }
    case 'maxTurns':
      return new MaxTurnsExceededError(message);
    case 'limit':
      return new LimitExceededError(message, data.limit);
    case 'loop':
      return new LoopDetectedError(message);
    case 'recursionLimit':
      return new GraphRecursionError(message);
    case 'modelRefusal':
      return new ModelRefusalError(data.refusal);
    case 'outputTruncated':
      return new OutputTruncatedError(message, data.partialText ?? '');
    case 'contextOverflow':
      return new ContextOverflowError(message, details);
    case 'provider':
      return new ModelProviderError(message, details);
    case 'modelTimeout':
      return Object.assign(new ModelTimeoutError(data), { message });
    case 'invalidFinalOutput':
      // The reason may quote the answer.
      return new ModelBehaviorError(message, undefined, isSensitiveDataLoggingEnabled() ? data?.detail : undefined);
    case 'modelBehavior':
      return new ModelBehaviorError(message);
    case 'toolCall':
      return new ToolCallError(message, cause);
    case 'toolTimeout':
      return new ToolTimeoutError(data);
    case 'toolGuardrail': {
      const isInput = result.guardrail.type === 'tool_input';
      const tripped = new (isInput ? ToolInputGuardrailTripwireTriggered : ToolOutputGuardrailTripwireTriggered)(
        message,
        result as never,
      );
      return new ToolCallError(`Failed to run function tools: ${tripped}`, tripped);
    }
    case 'inputGuardrail':
      return new InputGuardrailTripwireTriggered(message, result);
    case 'outputGuardrail':
      return new OutputGuardrailTripwireTriggered(message, result);
    case 'guardrailFailed':
      return new GuardrailExecutionError(message, cause);
    case 'callbackTimeout':
      return new CallbackTimeoutError(message);
    case 'store':
      return new StoreError(message, cause);
    case 'conflict':
      return new RunConflictError(message);
    default:
      return new UserError(message);
  }
}

/**
 * Gives an error the run's state and report, unlisted so that logging it does not print the conversation. One that
 * cannot take them, or has another run's, is stood in for by an error of the same class.
 */
export function withState(thrown: Loose, state: unknown, report: () => RunReport): unknown {
  let error = thrown;
  if (Object(thrown) !== thrown) error = new Error(describeThrown(thrown), { cause: thrown });
  else if (!Object.isExtensible(thrown) || 'report' in thrown || thrown.state !== undefined) {
    error = Object.assign(new Error(thrown.message, { cause: thrown }), thrown);
    for (const key of ['name', 'code']) Object.defineProperty(error, key, { value: thrown[key], configurable: true });
    Object.setPrototypeOf(error, Object.getPrototypeOf(thrown));
  }
  const hidden = { enumerable: false, configurable: true };
  return Object.defineProperties(error, { state: { ...hidden, value: state }, report: { ...hidden, get: report } });
}
