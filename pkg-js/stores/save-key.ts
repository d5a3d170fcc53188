/** On the array that a durable run passes to a session's `addItems`: a name that a repeat of that write also has. */
export const SAVE_KEY: unique symbol = /* @__PURE__ */ Symbol.for('flyball.saveKey');
