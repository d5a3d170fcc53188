/**
 * `instanceof` that also accepts an object made by another copy of the package, as when one program loads both the
 * ESM and the CommonJS build. Each of our classes has its own static `flyballClass`; a user's subclass only inherits
 * one, and so keeps the ordinary test.
 */
export function isInstance(type: { prototype: object; flyballClass: string }, value: unknown): boolean {
  if (typeof value !== 'object') return false;
  for (let link = value && Object.getPrototypeOf(value); link; link = Object.getPrototypeOf(link)) {
    if (link === type.prototype) return true;
    if (link.constructor?.flyballClass === type.flyballClass && Object.hasOwn(type, 'flyballClass')) return true;
  }
  return false;
}
