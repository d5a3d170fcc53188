// OpenAI's strict mode wants every property required and every object closed. An optional property is therefore
// offered as nullable, and the null that the model sends for it is dropped again before validation.
import { isRecord } from '../options.js';
import type { Loose } from '../types/index.js';

export type JsonSchema = Record<string, Loose>;

/** Strict mode has no form for these, and leaving them out would mislead the model. */
const UNSUPPORTED =
  /^(allOf|not|if|contains|prefixItems|patternProperties|dependen.*|unevaluated.*|\$(dynamic|recursive)Ref)$/;

/** The steps of a local reference, as written. */
function stepsOf(reference: string): string[] {
  return reference.split('/').slice(1);
}

function unescapeStep(step: string): string {
  return decodeURIComponent(step).replaceAll('~1', '/').replaceAll('~0', '~');
}

function resolve(node: JsonSchema, root: JsonSchema, hops = 0): JsonSchema {
  const reference = node.$ref;
  if (typeof reference !== 'string') return node;
  const target = /^#(\/|$)/.test(reference)
    ? stepsOf(reference).reduce((at, step) => at?.[unescapeStep(step)], root)
    : undefined;
  if (target === undefined || hops > 99) throw new Error(`the reference ${reference} leads nowhere in the schema`);
  return resolve(target, root, hops + 1);
}

function branchesOf(node: JsonSchema): JsonSchema[] | undefined {
  return node.anyOf ?? node.oneOf;
}

/** Whether `node` admits a value, going by `type`, `enum` and `const` alone. */
function admits(node: JsonSchema, value: unknown, root: JsonSchema): boolean {
  const schema = resolve(node, root);
  if (!isRecord(schema as unknown)) return Boolean(schema);
  const types = [schema.type ?? (schema.properties ? 'object' : [])].flat();
  const kind = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
  const listed = 'const' in schema ? [schema.const] : schema.enum;
  return (
    (!types.length || types.includes(kind) || (kind === 'number' && types.includes('integer'))) &&
    (!listed || kind === 'object' || kind === 'array' || listed.includes(value)) &&
    (branchesOf(schema)?.some((branch) => admits(branch, value, root)) ?? true)
  );
}

/** Whether null for the property `key` can only mean that it was left out. */
function nullMeansAbsent(parent: JsonSchema, key: string, root: JsonSchema): boolean {
  return !parent.required?.includes(key) && !admits(parent.properties[key], null, root);
}

export function mapValues(members: object, change: (value: Loose, key: string) => unknown): JsonSchema {
  return Object.fromEntries(Object.entries(members).map(([key, value]) => [key, change(value, key)]));
}

/** The strict form of `root`. With `requireDefaults`, a property that has a default is not offered as nullable. */
export function toStrict(root: JsonSchema, requireDefaults: boolean): JsonSchema {
  const isWrapped = (parent: JsonSchema, key: string) =>
    nullMeansAbsent(parent, key, root) && !(requireDefaults && parent.properties[key].default !== undefined);

  // A reference must follow its target into the `anyOf` that now wraps it.
  const moved = (reference: string) => {
    let [path, node, parent] = ['#', root, root];
    for (const step of stepsOf(reference)) {
      const key = unescapeStep(step);
      path += `/${step === 'oneOf' ? 'anyOf' : step}${node === parent.properties && isWrapped(parent, key) ? '/anyOf/0' : ''}`;
      [parent, node] = [node, node[key]];
    }
    return path;
  };

  const convert = (node: JsonSchema): JsonSchema => {
    if (Array.isArray(node)) return node.map(convert);
    if (!isRecord(node as unknown)) return node;
    const keyword = Object.keys(node).find((key) => UNSUPPORTED.test(key));
    if (keyword) throw new Error(`strict mode cannot express \`${keyword}\``);

    // The keywords left out here are still enforced, as validation uses the original.
    const { oneOf, propertyNames, additionalItems, ...strict } = node;
    if (strict.default === null) delete strict.default;
    if (node.$ref && resolve(node, root) !== node) strict.$ref = moved(node.$ref);
    if (branchesOf(node)) strict.anyOf = branchesOf(node)?.map(convert);
    for (const key of ['items', 'additionalProperties']) if (node[key]) strict[key] = convert(node[key]);
    for (const key of ['$defs', 'definitions']) if (node[key]) strict[key] = mapValues(node[key], convert);
    if (node.properties) {
      strict.type ??= 'object';
      strict.properties = mapValues(node.properties, (property, key) => {
        if (!isWrapped(node, key)) return convert(property);
        const { description } = property;
        return { ...(description && { description }), anyOf: [convert(property), { type: 'null' }] };
      });
      strict.required = Object.keys(node.properties);
      strict.additionalProperties = false;
    }
    return strict;
  };
  return convert(root);
}

/** `value` without the nulls that stand for properties left out. `node` and `root` are not in strict form. */
export function dropNulls(value: unknown, node: JsonSchema | undefined, root: JsonSchema): unknown {
  if (typeof value !== 'object' || !value || !node) return value;
  const schema = resolve(node, root);
  const branches = branchesOf(schema)?.filter((branch) => matches(value, branch, root, admits)) ?? [];
  const branch = (branches[1] && branches.find((it) => matchesThroughout(it, value, root))) ?? branches[0];
  const own = dropNulls(value, branch, root) as object;
  if (branch && !schema.properties && !schema.items) return own;
  const below = (member: unknown, key: Loose) => dropNulls(member, schemaOfMember(schema, key, own), root);
  if (Array.isArray(own)) return own.map(below);
  const kept = Object.entries(own).filter(([key, member]) => !isLeftOut(schema, key, member, root));
  return Object.fromEntries(kept.map(([key, member]) => [key, below(member, key)]));
}

function declares(schema: JsonSchema, key: string): boolean {
  return Object.hasOwn(schema.properties ?? {}, key);
}

function isLeftOut(schema: JsonSchema, key: string, member: unknown, root: JsonSchema): boolean {
  return member === null && declares(schema, key) && nullMeansAbsent(schema, key, root);
}

function schemaOfMember(schema: JsonSchema, key: string, holder: object): JsonSchema | undefined {
  if (Array.isArray(holder)) return Array.isArray(schema.items) ? schema.items[key as Loose] : schema.items;
  return declares(schema, key) ? schema.properties[key] : schema.additionalProperties;
}

/** Whether `value` was written for this branch of a union: it has the branch's keys, and each member `fits`. */
function matches(value: object, branch: JsonSchema, root: JsonSchema, fits: typeof admits): boolean {
  const schema = resolve(branch, root);
  const isKnown = ([key, member]: [string, unknown]) =>
    isLeftOut(schema, key, member, root) ||
    ((!schema.properties || declares(schema, key)) && fits(schemaOfMember(schema, key, value) || {}, member, root));
  return admits(schema, value, root) && Object.entries(value).every(isKnown);
}

/** Tags are compared before anything below them, so a recursive union is not searched branch by branch. */
function matchesThroughout(node: JsonSchema, value: unknown, root: JsonSchema): boolean {
  if (typeof value !== 'object' || !value) return admits(node, value, root);
  const schema = resolve(node, root);
  return (
    (schema.required ?? []).every((key: string) => key in value) &&
    [admits, matchesThroughout].every((fits) => matches(value, node, root, fits)) &&
    (branchesOf(schema)?.some((branch) => matchesThroughout(branch, value, root)) ?? true)
  );
}
