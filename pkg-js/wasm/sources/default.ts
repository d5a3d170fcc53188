// Any other host, and CommonJS: needs nothing but `atob`.
import { base64 } from '../generated/plain.js';
import { decodeBase64 } from './base64.ts';

export const source = (): BufferSource => decodeBase64(base64);
