const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const dollars = new Intl.NumberFormat('en', { style: 'currency', currency: 'USD', maximumFractionDigits: 4 });

export const formatCount = (count: number): string => whole.format(count);
export const formatUsd = (usd: number): string => dollars.format(usd);
export const formatShare = (share: number): string => `${Math.round(share * 100)}%`;
export const plural = (count: number, noun: string): string => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

export function formatMs(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : `${(ms / 60_000).toFixed(1)} min`;
}

/** Laying out a megabyte of text would freeze the page. */
export function clip(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
