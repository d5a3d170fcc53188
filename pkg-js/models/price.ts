import { checkOptions, type Rule } from '../options.js';

/** USD per million tokens. */
export type Price = { input: number; output: number; cachedInput?: number; cacheWrite?: number };

const USD: Rule = [(value) => Number.isFinite(value) && (value as number) >= 0, 'USD per million tokens, from 0 up'];
const RULES = { input: USD, output: USD, cachedInput: USD, cacheWrite: USD };

export function checkPrice(where: string, price: Price | undefined): void {
  if (price) checkOptions(`${where}'s price`, price, RULES, ['input', 'output']);
}
