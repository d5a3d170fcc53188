import type { CallToolResultContent, Loose } from '../types/index.js';

type Part = CallToolResultContent[number];

/** Models read text and images. Other bytes would reach them as pages of base64, so a note takes their place. */
export function readable(part: Part): Part {
  const resource: Loose = part.type === 'resource' ? part.resource : undefined;
  if (typeof resource?.text === 'string') return { type: 'text', text: `${resource.uri}:\n${resource.text}` };
  if (resource?.mimeType?.startsWith('image/')) {
    return { type: 'image', data: resource.blob, mimeType: resource.mimeType };
  }
  if (!resource && part.type !== 'audio') return part;
  const { uri = 'audio', mimeType = 'binary data' } = resource ?? part;
  return { type: 'text', text: `[${uri} (${mimeType}) cannot be shown]` };
}
