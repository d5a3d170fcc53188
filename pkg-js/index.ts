// `Agent` imports './run.js'. Add `export { Agent } from './agent.js';` here together with that file.
export type {
  AgentConfiguration,
  AgentConfigWithHandoffs,
  AgentOptions,
  ToolsToFinalOutputResult,
  ToolToFinalOutputFunction,
  ToolUseBehavior,
  ToolUseBehaviorFlags,
} from './agent.js';
export type {
  AgentTool,
  AgentToolInvocation,
  AgentToolOptions,
  CompletedAgentToolInvocationRunResult,
} from './agent-tool.js';
export { RunContext } from './context.js';
export * from './errors.js';
export * from './events.js';
export * from './guardrail.js';
export * from './handoff.js';
export { type AgentHookEvents, AgentHooks, type RunHookEvents } from './hooks.js';
export * from './items.js';
export * from './messages.js';
export { retryPolicies } from './retry.js';
export * from './session.js';
export { NOT_RUN, tool } from './tool.js';
export * from './tool-guardrail.js';
export {
  getOrCreateTrace,
  setSensitiveDataLoggingEnabled,
  setTracingDisabled,
  setTracingExportApiKey,
  type Trace,
  type TracingConfig,
  withTrace,
} from './tracing.js';
export * from './turn-limit.js';
export * from './turn-stats.js';
export type * from './types/index.js';
export * from './usage.js';
