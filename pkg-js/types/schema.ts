import type { Loose, TextOutput } from './aliases.js';

export type StandardIssue = {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
};
export type StandardResult<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly StandardIssue[] };

/** A validator that can also describe itself as JSON Schema (standardschema.dev), such as one from Zod 4 or ArkType. */
export interface StandardSchemaWithJSON<Input = unknown, Output = Input> {
  readonly '~standard': {
    readonly version: 1;
    readonly vendor: string;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
    readonly validate: (value: unknown) => StandardResult<Output> | Promise<StandardResult<Output>>;
    readonly jsonSchema: Readonly<
      Record<'input' | 'output', (options: { readonly target: string }) => Record<string, unknown>>
    >;
  };
}

export type AnyStandardSchema = StandardSchemaWithJSON<Loose, Loose>;
export type StandardSchemaOutput<T extends AnyStandardSchema> = NonNullable<T['~standard']['types']>['output'];

export type JsonObjectSchema<Properties = Loose, Open extends boolean = boolean> = {
  type: 'object';
  properties: Properties;
  required: (keyof Properties)[];
  additionalProperties: Open;
  description?: string;
};

/** An `outputType` given as plain JSON Schema. */
export type JsonSchemaDefinition = {
  type: 'json_schema';
  name: string;
  strict: boolean;
  schema: JsonObjectSchema<Record<string, Record<string, Loose>>>;
};

export type AgentOutputType = TextOutput | AnyStandardSchema | JsonSchemaDefinition;

/** The type of `finalOutput` for an `outputType`. */
export type ResolvedAgentOutput<TOutput> = unknown extends TOutput
  ? Loose
  : TOutput extends TextOutput
    ? string
    : TOutput extends AnyStandardSchema
      ? StandardSchemaOutput<TOutput>
      : unknown;
