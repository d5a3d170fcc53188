import { createHash, timingSafeEqual } from 'node:crypto';
import { keyProxy } from 'flyball/proxy';

export const MODEL = process.env.MODEL ?? 'gpt-5-mini';

const digest = (text) => createHash('sha256').update(text).digest();

/** A real app checks its user's session here, and counts their requests. */
function authorize(request) {
  const code = process.env.ACCESS_CODE;
  return Boolean(code) && timingSafeEqual(digest(request.headers.get('x-access-code') ?? ''), digest(code));
}

export const proxy = keyProxy({ protocol: 'chat', models: [MODEL], maxOutputTokens: 2000, authorize });
