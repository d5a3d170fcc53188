// The server that the user named, and the key for it.
import { computed, signal } from '@preact/signals';
import { anthropic, gemini, openaiChat, openaiResponses, type Price, type WireModel } from 'flyball';
import { readNumber } from '../settings/brakes';
import { modelFields } from '../settings/fields';

export const PROTOCOLS = {
  openaiChat: { create: openaiChat, usualURL: 'https://api.openai.com/v1' },
  openaiResponses: { create: openaiResponses, usualURL: 'https://api.openai.com/v1' },
  anthropic: { create: anthropic, usualURL: 'https://api.anthropic.com/v1' },
  gemini: { create: gemini, usualURL: 'https://generativelanguage.googleapis.com/v1beta' },
};

/** Undefined for the model in the tab. */
export const protocol = computed(
  () => PROTOCOLS[modelFields.value.protocol as keyof typeof PROTOCOLS] as (typeof PROTOCOLS)['gemini'] | undefined,
);

export const origin = computed(() => {
  const url = modelFields.value.baseURL.trim() || protocol.value?.usualURL || '';
  return URL.canParse(url) && /^https?:/i.test(url) ? new URL(url).origin : undefined;
});

/** Only in memory. */
export const apiKey = signal('');

// A link or the Back button can change the server, and a key must not follow it there.
let keyOrigin = origin.value;
origin.subscribe((now) => {
  if (now !== keyOrigin) apiKey.value = '';
  keyOrigin = now;
});

export function readPrice(): { price?: Price; fault?: string } {
  const { inputPrice, outputPrice } = modelFields.value;
  try {
    const [input, output] = [inputPrice, outputPrice].map((text) => readNumber(text, { least: 0, whole: false }));
    if (input !== undefined && output !== undefined) return { price: { input, output } };
    return input === output ? {} : { fault: 'Give both prices, or neither.' };
  } catch {
    return { fault: 'A price is a number such as 0.25.' };
  }
}

export function remoteModel(): WireModel {
  const { model, baseURL } = modelFields.value;
  return (protocol.value ?? PROTOCOLS.openaiChat).create(model, {
    baseURL: baseURL.trim() || undefined,
    apiKey: apiKey.value || undefined,
    price: readPrice().price,
    // The key is that of the person at the page.
    dangerouslyAllowBrowser: true,
  });
}
