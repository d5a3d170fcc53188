// The names in @openai/agents' declarations, and in flyball's.
import { join } from 'node:path';
import { exportsOf as exportsFrom, withoutComments } from '../../manual/declarations.mjs';
import { folder } from './packages.mjs';

export const peerFile = (name, file) => join(folder, 'node_modules/@openai', name, `dist/${file}.d.ts`);

function resolvePeer(specifier) {
  const [, name, subpath = ''] = specifier.match(/^@openai\/([^/]+)(\/.*)?/);
  return peerFile(name, `${subpath}/index`);
}

export const exportsOf = (file) => exportsFrom(file, resolvePeer);

/** The public members of one type, interface or class. */
export function membersOf(file, name) {
  const [body] = withoutComments(file).match(new RegExp(`^[a-z ]*(?:type|interface|class) ${name}\\b.*?^\\}`, 'ms'));
  const members = body.matchAll(/^ {4}(?:static |readonly |get )*(?!constructor|private|protected|_)(\w+)[?:(<]/gm);
  return [...new Set(Array.from(members, (match) => match[1]))];
}
