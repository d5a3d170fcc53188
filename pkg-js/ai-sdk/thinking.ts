// The SDK's Anthropic provider adds its thinking budget to `maxOutputTokens`, but a run's budget must cover both.
import type { Loose, ModelSettings } from '../types/index.js';

/** Anthropic's least, and the SDK's default. */
const LEAST_THINKING = 1024;

function thinkingOf({ providerData }: ModelSettings): number {
  const thinking = providerData?.providerOptions?.anthropic?.thinking;
  return thinking?.type === 'enabled' ? (thinking.budgetTokens ?? LEAST_THINKING) : 0;
}

/** The most that a call may write, thinking included, if the settings bound that. */
export function outputLimit(settings: ModelSettings): number | undefined {
  return settings.maxTokens && settings.maxTokens + thinkingOf(settings);
}

/** Settings under which a call writes no more than their `maxTokens` in all. */
export function withThinkingInside(settings: ModelSettings): ModelSettings {
  const asked = thinkingOf(settings);
  if (!asked) return settings;
  const { maxTokens: total, providerData }: Loose = settings;
  const fitted = asked < total ? asked : Math.max(Math.floor(total / 2), LEAST_THINKING);
  const tokens = fitted < total ? fitted : 0;
  const { anthropic } = providerData.providerOptions;
  const thinking = tokens ? { ...anthropic.thinking, budgetTokens: tokens } : { type: 'disabled' };
  const providerOptions = { ...providerData.providerOptions, anthropic: { ...anthropic, thinking } };
  return { ...settings, maxTokens: total - tokens, providerData: { ...providerData, providerOptions } };
}
