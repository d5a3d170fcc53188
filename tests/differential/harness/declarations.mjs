// Reads names out of .d.ts files, so that types are covered as well as values.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { folder } from './packages.mjs';

const read = (file) => readFileSync(file, 'utf8').replace(/\/\*.*?\*\//gs, '');

export const peerFile = (name, file) => join(folder, 'node_modules/@openai', name, `dist/${file}.d.ts`);

function resolve(specifier, from) {
  const [, name, subpath = ''] = specifier.match(/^@openai\/([^/]+)(\/.*)?/) ?? [];
  if (name) return peerFile(name, `${subpath}/index`);
  const stem = join(dirname(from), specifier.replace(/\.js$/, ''));
  return existsSync(`${stem}.d.ts`) ? `${stem}.d.ts` : `${stem}/index.d.ts`;
}

/** Every name that a declaration file exports. */
export function exportsOf(file) {
  const text = read(file);
  const found = (pattern) => Array.from(text.matchAll(pattern), (match) => match[1]);
  const names = [
    ...found(/^export (?:declare |abstract )*(?:class|function|const|type|interface) (\w+)/gm),
    ...found(/^export \* as (\w+)/gm),
    ...found(/^export (?:type )?\{(.*?)\}/gms).flatMap((list) => list.match(/\w+(?=\s*(,|$))/g) ?? []),
    ...found(/^export (?:type )?\* from ['"](.*)['"]/gm).flatMap((specifier) => exportsOf(resolve(specifier, file))),
  ];
  return [...new Set(names)];
}

/** The public members of one type, interface or class. */
export function membersOf(file, name) {
  const [body] = read(file).match(new RegExp(`^[a-z ]*(?:type|interface|class) ${name}\\b.*?^\\}`, 'ms'));
  const members = body.matchAll(/^ {4}(?:static |readonly |get )*(?!constructor|private|protected|_)(\w+)[?:(<]/gm);
  return [...new Set(Array.from(members, (match) => match[1]))];
}
