/** The JSON Schema of a tool whose arguments are all required strings. */
export function textParameters(...names: string[]) {
  const properties = Object.fromEntries(names.map((name) => [name, { type: 'string' }]));
  return { type: 'object' as const, properties, required: names, additionalProperties: false as const };
}
