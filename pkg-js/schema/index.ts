import { UserError } from '../errors.js';
import { isRecord } from '../options.js';
import type {
  AnyStandardSchema,
  Awaitable,
  JsonObjectSchema,
  Loose,
  StandardIssue,
  StandardResult,
} from '../types/index.js';
import { validatorFor } from './json-schema.js';
import { dropNulls, type JsonSchema, toStrict } from './strict.js';

/** `reason` is fit for the model to read. `error` is what the validator gave or threw. */
export type Parsed = { ok: true; value: Loose } | { ok: false; reason: string; error?: unknown };

export type CompiledSchema = {
  /** What the model is shown. */
  jsonSchema: JsonObjectSchema;
  /** The schema as its author wrote it, before the strict transformation. */
  original: JsonSchema;
  /** Never throws or rejects, and is synchronous unless the validator is not. */
  parse(value: unknown): Awaitable<Parsed>;
};

type Validate = (value: unknown) => Awaitable<StandardResult<unknown>>;

const MAX_ISSUES = 5;
const MAX_ISSUE_LENGTH = 200;

const strictCache = /* @__PURE__ */ new WeakMap<object, CompiledSchema>();
const looseCache = /* @__PURE__ */ new WeakMap<object, CompiledSchema>();

/** Prepares a Standard Schema or a JSON Schema. `where` starts the message of the `UserError` for one that is unfit. */
export function compileSchema(source: unknown, { strict, where }: { strict: boolean; where: string }): CompiledSchema {
  const cache = strict ? strictCache : looseCache;
  const cached = cache.get(source as object);
  if (cached) return cached;

  const refuse = (problem: string, cause?: unknown) => new UserError(`${where}: ${problem}`, undefined, cause);
  const attempt = <T>(work: () => T, cure: string): T => {
    try {
      return work();
    } catch (error) {
      throw refuse(`the schema cannot be sent to a model (${(error as Error).message}). ${cure}`, error);
    }
  };

  const standard = (source as Partial<AnyStandardSchema> | undefined)?.['~standard'];
  if (standard && !standard.jsonSchema) {
    throw refuse(
      'this schema cannot describe itself as JSON Schema. Use Zod 4.2 or later, wrap a zod/mini schema in ' +
        '`z.toJSONSchema()`, or wrap a Valibot schema in `toStandardJsonSchema()` from @valibot/to-json-schema.',
    );
  }
  // The draft and the handling of defaults follow @openai/agents, so that requests stay the same after a move.
  const isZod = standard?.vendor === 'zod';
  const original = attempt(() => {
    const described = standard?.jsonSchema.input({ target: isZod ? 'draft-07' : 'draft-2020-12' }) ?? source;
    return JSON.parse(JSON.stringify(described ?? null));
  }, 'Use only types that JSON has.');
  if (!isRecord(original) || (original.type ?? (original.properties && 'object')) !== 'object') {
    throw refuse('the schema must describe an object, such as `z.object({})` or `{ type: "object", properties: {} }`.');
  }

  const jsonSchema = strict
    ? attempt(() => toStrict(original, isZod), 'Simplify it, or set `strict: false`.')
    : original;
  const validate: Validate = standard ? (value) => standard.validate(value) : validatorFor(original);
  const hasNull = strict && JSON.stringify(jsonSchema).includes('"null"');
  const parse = (value: unknown): Awaitable<Parsed> => {
    try {
      const result = validate(hasNull ? dropNulls(value, original, original) : value);
      return 'then' in result ? result.then(toParsed, crashed) : toParsed(result);
    } catch (error) {
      return crashed(error);
    }
  };
  const compiled = { jsonSchema: jsonSchema as JsonObjectSchema, original, parse };
  cache.set(source as object, compiled);
  return compiled;
}

/** Parses JSON text, then checks it. */
export function parseText(text: string, parse: CompiledSchema['parse']): Awaitable<Parsed> {
  try {
    return parse(JSON.parse(text));
  } catch (error) {
    return { ok: false, reason: 'not valid JSON', error };
  }
}

function toParsed(result: StandardResult<unknown>): Parsed {
  if (!result.issues) return { ok: true, value: result.value };
  const { issues } = result;
  const lines = Array.from({ length: Math.min(issues.length, MAX_ISSUES) }, (_, index) => describe(issues[index]));
  if (issues.length > MAX_ISSUES) lines.push(`and ${issues.length - MAX_ISSUES} more`);
  const reason = lines.join('; ');
  return { ok: false, reason, error: Object.assign(new Error(reason), { issues }) };
}

function describe({ path = [], message }: StandardIssue): string {
  const place = Array.from(path, (step) => String(typeof step === 'object' ? step.key : step)).join('.');
  const text = place ? `${place}: ${message}` : message;
  return text.length > MAX_ISSUE_LENGTH ? `${text.slice(0, MAX_ISSUE_LENGTH)}…` : text;
}

/** What a validator throws may hold the program's secrets, so the model is not shown it. */
function crashed(error: unknown): Parsed {
  return { ok: false, reason: 'the value could not be checked', error };
}
