import type { Awaitable, ProviderData } from './aliases.js';

/** `auto`, `required`, `none`, or the name of the tool that the model must call. */
export type ModelSettingsToolChoice = 'auto' | 'required' | 'none' | (string & {});
export type ModelSettingsContextManagement = { type: string; compactThreshold?: number; [key: string]: unknown }[];

export type ModelSettings = {
  /** The longest that one model call may take. Default 10 minutes. */
  timeoutMs?: number;
  /** The longest that a model call may go without sending a byte. Default 5 minutes. */
  stallTimeoutMs?: number;
  temperature?: number;
  topP?: number;
  frequencyPenalty?: number;
  presencePenalty?: number;
  /** Dropped once the agent has used a tool, unless its `resetToolChoice` is false. */
  toolChoice?: ModelSettingsToolChoice;
  parallelToolCalls?: boolean;
  truncation?: 'auto' | 'disabled';
  /** The most tokens that one reply may have. */
  maxTokens?: number;
  store?: boolean;
  promptCacheRetention?: 'in-memory' | '24h' | null;
  promptCacheOptions?: { mode?: 'implicit' | 'explicit'; ttl?: '30m' };
  contextManagement?: ModelSettingsContextManagement;
  reasoning?: {
    context?: 'auto' | 'current_turn' | 'all_turns' | null;
    effort?: 'none' | 'minimal' | 'low' | 'medium' | 'high' | 'xhigh' | 'max' | null;
    mode?: 'standard' | 'pro' | (string & {});
    summary?: 'auto' | 'concise' | 'detailed' | null;
  };
  text?: { verbosity?: 'low' | 'medium' | 'high' | null };
  /** Added to the request body as it is. */
  providerData?: ProviderData;
  retry?: ModelRetrySettings;
  /** The provider's own usage object is not kept. A streamed run has it in its `model` events. */
  preserveRawUsage?: false;
};

export type ModelRetryBackoffSettings = {
  initialDelayMs?: number;
  maxDelayMs?: number;
  multiplier?: number;
  jitter?: boolean;
};
export type ModelRetrySettings = { maxRetries?: number; backoff?: ModelRetryBackoffSettings; policy?: RetryPolicy };

/** A failed model call, in terms that hold for every provider. */
export type ModelRetryNormalizedError = {
  statusCode?: number;
  retryAfterMs?: number;
  errorCode?: string;
  isNetworkError: boolean;
  isAbort: boolean;
};

/** A model's own opinion on trying a failed call again. */
export type ModelRetryAdvice = {
  suggested?: boolean;
  retryAfterMs?: number;
  reason?: string;
  replaySafety?: 'unsafe' | 'safe';
  responseStarted?: boolean;
  normalized?: Partial<ModelRetryNormalizedError>;
};

export type RetryPolicyContext = {
  error: unknown;
  /** The attempt that failed, from 1. */
  attempt: number;
  maxRetries: number;
  stream: boolean;
  providerAdvice?: ModelRetryAdvice;
  normalized: ModelRetryNormalizedError;
};
export type RetryDecision = boolean | { retry: boolean; delayMs?: number; reason?: string };
export type RetryPolicy = (context: RetryPolicyContext) => Awaitable<RetryDecision>;
