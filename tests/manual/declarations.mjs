// Reads names out of TypeScript files, so that types are covered as well as values.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const withoutComments = (file) => readFileSync(file, 'utf8').replace(/\/\*.*?\*\//gs, '');

function resolveFile(specifier, from) {
  const stem = join(dirname(from), specifier.replace(/\.[jt]s$/, ''));
  return [`${stem}.d.ts`, `${stem}.ts`].find(existsSync) ?? `${stem}/index.d.ts`;
}

/** Every name that a file exports. `resolvePackage` gives the file of a package that it exports from. */
export function exportsOf(file, resolvePackage) {
  const text = withoutComments(file);
  const found = (pattern) => Array.from(text.matchAll(pattern), (match) => match[1]);
  const resolve = (specifier) => (specifier.startsWith('.') ? resolveFile(specifier, file) : resolvePackage(specifier));
  const names = [
    ...found(/^export (?:declare |abstract |async )*(?:class|function|const|type|interface) (\w+)/gm),
    ...found(/^export \* as (\w+)/gm),
    ...found(/^export (?:type )?\{(.*?)\}/gms).flatMap((list) => list.match(/\w+(?=\s*(,|$))/g) ?? []),
    ...found(/^export (?:type )?\* from ['"](.*)['"]/gm).flatMap((from) => exportsOf(resolve(from), resolvePackage)),
  ];
  return [...new Set(names)];
}
