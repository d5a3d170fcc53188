/** On the array that a durable run passes to a session's `addItems`: a name that a repeat of that write also has. */
export const SAVE_KEY: unique symbol = /* @__PURE__ */ Symbol.for('flyball.saveKey');

/** For a session's `addItems`: the same for each caller of a durable run that writes these items, else undefined. */
export function saveKeyOf(items: object[]): string | undefined {
  return (items as { [SAVE_KEY]?: string })[SAVE_KEY];
}
