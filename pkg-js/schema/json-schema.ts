// Checking a value against a plain JSON Schema, as people write those.
import { Validator } from '@cfworker/json-schema';
import { isRecord } from '../options.js';
import type { Loose, StandardResult } from '../types/index.js';
import { type JsonSchema, mapValues } from './strict.js';

export function validatorFor(schema: JsonSchema): (value: unknown) => StandardResult<unknown> {
  let validator: Validator | undefined;
  return (value) => {
    try {
      validator ??= new Validator(adapted(schema), '2020-12');
      const { valid, errors } = validator.validate(value);
      if (valid) return { value };
      // A failure is listed once for each schema that encloses it; the innermost says what is wrong.
      const innermost = errors.filter(
        ({ keyword }) => !/^(properties|items|prefixItems|allOf|\$ref|false)$/.test(keyword),
      );
      const issues = (innermost.length ? innermost : errors).map(({ error, instanceLocation }) => ({
        message: error,
        path: decodeURI(instanceLocation).split('/').slice(1),
      }));
      return { issues };
    } catch (error) {
      return { issues: [{ message: `the schema cannot be applied (${error})` }] };
    }
  };
}

/** A copy, since the validator writes to its schema, in the one dialect that it reads. */
function adapted(node: Loose): Loose {
  if (Array.isArray(node)) return node.map(adapted);
  if (!isRecord(node as unknown)) return node;
  const own = mapValues(node, (value, key) => {
    if (/^(const|enum|default|examples)$/.test(key)) return value;
    return /^(properties|\$defs|definitions)$/.test(key) && value ? mapValues(value, adapted) : adapted(value);
  });
  // The validator's pattern for `url` backtracks for minutes on some short strings. That for `uri` does not.
  if (own.format === 'url') own.format = 'uri';
  // It compiles patterns with the `u` flag, which refuses `\-`, `\_` and `[\w-.]`.
  if (typeof own.pattern === 'string') own.pattern = own.pattern.replace(/\\[wds]-|-\\[wds]|\\./gis, plainlyEscaped);
  // Draft 4 and OpenAPI 3.0.
  if (own.nullable === true && own.type) own.type = [own.type, 'null'].flat();
  if (typeof own.exclusiveMinimum === 'boolean') own.exclusiveMinimum = own.exclusiveMinimum ? own.minimum : undefined;
  if (typeof own.exclusiveMaximum === 'boolean') own.exclusiveMaximum = own.exclusiveMaximum ? own.maximum : undefined;
  return own;
}

function plainlyEscaped(piece: string): string {
  if (piece.length === 3) return piece.replace('-', '\\x2d');
  return /[a-z\d]/i.test(piece) ? piece : `\\u${piece.charCodeAt(1).toString(16).padStart(4, '0')}`;
}
