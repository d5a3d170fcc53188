/** Under this key a tool's `details` holds the question that runs may be started under. */
export const LINK: unique symbol = /* @__PURE__ */ Symbol.for('flyball.link');
