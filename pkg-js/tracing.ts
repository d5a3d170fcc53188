// flyball records no traces and sends nothing. These exist so that programs which group or switch off traces still run.

export type TraceOptions = {
  traceId?: string;
  name?: string;
  groupId?: string;
  metadata?: Record<string, unknown>;
  tracingApiKey?: string;
};
export type Trace = {
  type: 'trace';
  traceId: string;
  name: string;
  groupId: string | null;
  metadata?: Record<string, unknown>;
};
export type TracingConfig = { apiKey?: string };

/** Calls `work` and returns its result. */
export async function withTrace<T>(
  trace: string | Trace,
  work: (trace: Trace) => Promise<T>,
  options: TraceOptions = {},
): Promise<T> {
  const { traceId = 'no-op', groupId = null, metadata } = options;
  return work(typeof trace === 'string' ? { type: 'trace', traceId, name: trace, groupId, metadata } : trace);
}

/** Calls `work` and returns its result. */
export async function getOrCreateTrace<T>(work: () => Promise<T>, _options?: TraceOptions): Promise<T> {
  return work();
}

/** Tracing is off whatever the value. */
export function setTracingDisabled(_disabled: boolean): void {}

/** The key is not kept or sent. */
export function setTracingExportApiKey(_key: string): void {}

let sensitiveDataLogging = false;

/** Lets errors carry the model's and the tools' data. Off by default, because errors end up in logs. */
export function setSensitiveDataLoggingEnabled(enabled: boolean): void {
  sensitiveDataLogging = enabled === true;
}

/** @internal */
export function isSensitiveDataLoggingEnabled(): boolean {
  return sensitiveDataLogging;
}
