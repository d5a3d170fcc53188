import { checkValue, type Rule } from './options.js';

/** A turn limit as a config file, a flag or the environment gives it. */
export type TurnLimitSetting = string | number | null | undefined;

const UNLIMITED = /^(none|null|unlimited|infinite|infinity|inf|∞|0+|-1)$/i;

const SETTING: Rule = [
  (value) => {
    const text = value === null || typeof value === 'string' || typeof value === 'number' ? `${value}`.trim() : '';
    return UNLIMITED.test(text) || (/^\d+$/.test(text) && Number.isSafeInteger(Number(text)));
  },
  'a whole number of turns, or "none" for no limit',
];

/**
 * Reads a turn limit for `maxTurns`. Of several layers the last one that is set wins; `undefined` and blank text are
 * not set. With nothing set it gives `undefined`, so that the default applies. A bad value in any layer throws.
 *
 * @example
 * run(agent, input, { maxTurns: resolveTurnLimit(config.maxTurns, process.env.MAX_TURNS, flags['max-turns']) });
 */
export function resolveTurnLimit(
  ...layers: (TurnLimitSetting | readonly TurnLimitSetting[])[]
): number | null | undefined {
  const settings = layers.flat();
  let limit: number | null | undefined;
  for (const [index, setting] of settings.entries()) {
    if (setting === undefined || (typeof setting === 'string' && !setting.trim())) continue;
    checkValue('resolveTurnLimit', settings.length > 1 ? `layer ${index + 1}` : 'the limit', setting, SETTING);
    limit = UNLIMITED.test(`${setting}`.trim()) ? null : Number(setting);
  }
  return limit;
}
