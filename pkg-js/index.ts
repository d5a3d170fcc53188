export type {
  AgentConfiguration,
  AgentConfigWithHandoffs,
  AgentOptions,
  ToolsToFinalOutputResult,
  ToolToFinalOutputFunction,
  ToolUseBehavior,
  ToolUseBehaviorFlags,
} from './agent.js';
export { Agent } from './agent.js';
export type {
  AgentTool,
  AgentToolInvocation,
  AgentToolOptions,
  AgentToolOptionsWithDefault,
  AgentToolOptionsWithParameters,
  CompletedAgentToolInvocationRunResult,
} from './agent-tool.js';
export { RunContext } from './context.js';
export * from './errors.js';
export * from './events.js';
export * from './guardrail.js';
export * from './handoff.js';
export { type AgentHookEvents, AgentHooks, type RunHookEvents } from './hooks.js';
export * from './inspect.js';
export * from './items.js';
export * from './messages.js';
export {
  anthropic,
  gemini,
  getDefaultModel,
  getDefaultOpenAIClient,
  type ModelOptions,
  OpenAIChatCompletionsModel,
  type OpenAIChatCompletionsModelOptions,
  type OpenAIClient,
  OpenAIProvider,
  type OpenAIProviderOptions,
  OpenAIResponsesModel,
  openaiChat,
  openaiResponses,
  type Price,
  setDefaultModelProvider,
  setDefaultOpenAIClient,
  setDefaultOpenAIKey,
  setOpenAIAPI,
  type WireModel,
} from './models/index.js';
export * from './rate-limit.js';
export type * from './report.js';
export * from './result.js';
export { retryPolicies } from './retry.js';
export * from './run.js';
export type {
  CallModelInputFilter,
  CallModelInputFilterArgs,
  IndividualRunOptions,
  ModelInputData,
  NonStreamRunOptions,
  OutputGuardrailBlockedMessageArgs,
  OutputGuardrailBlockedMessageFormatter,
  ReasoningItemIdPolicy,
  RunConfig,
  RunErrorData,
  RunErrorHandler,
  RunErrorHandlerInput,
  RunErrorHandlerResult,
  RunErrorHandlers,
  RunErrorKind,
  RunLimits,
  StreamRunOptions,
  ToolErrorFormatter,
  ToolErrorFormatterArgs,
  ToolErrorKind,
  ToolExecutionConfig,
  ToolNameCollisionPolicy,
  ToolNotFoundBehavior,
} from './run-options.js';
export * from './session.js';
export { RunState } from './state.js';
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
