import { LINK } from '../driver/link.js';
import type { Loose } from '../types/index.js';

const MOST_MEMBERS = 32;
const MOST_CHARACTERS = 20_000;

/** Tells a nested run from others with the same name and input: by how it is defined, and by its context. */
export function markOf(definition: unknown, { context, details }: Loose): string {
  // The flow's context is every run's, and outlives a stop with whatever they did to it.
  const isOwn = context !== details[LINK]?.run.context.context;
  return `${sketchOf(definition)}/${sketchOf(isOwn ? context : undefined)}`;
}

/** Text that differs where values do near their top. It runs no getter, and is short for a value that holds much. */
function sketchOf(value: Loose, depth = 2): string {
  if (Object(value) !== value) return String(value).slice(0, MOST_CHARACTERS);
  if (!depth || ArrayBuffer.isView(value)) return '';
  const keys = Object.keys(Array.isArray(value) ? value.slice(0, MOST_MEMBERS) : value).slice(0, MOST_MEMBERS);
  return keys.map((key) => sketchOf(Object.getOwnPropertyDescriptor(value, key)?.value, depth - 1)).join();
}
