// Servers: not deflated, since starting a DecompressionStream costs more than reading the longer text.
import { base64 } from '../generated/plain.js';
import { decodeBase64 } from './base64.ts';

export const source = (): BufferSource => decodeBase64(base64);
