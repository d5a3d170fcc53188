// Keeps the page and its settings in the address, after the `#`, which browsers do not send to the server.
import { batch, effect, signal } from '@preact/signals';
import { SCENARIOS } from '../scenarios/catalogue';
import { CHOICES, MODEL_DEFAULTS, modelFields, scenarioDefaults, scenarioFields } from './fields';

export type Page = 'scenarios' | 'model' | 'inspector';
type Fields = Record<string, string>;

export const page = signal<Page>('scenarios');

/** Some providers take a key in the query, and some proxies in the user name. */
export function withoutSecrets(baseURL: string): string {
  if (!URL.canParse(baseURL)) return '';
  const { protocol, origin, pathname } = new URL(baseURL);
  return /^https?:$/.test(protocol) ? origin + pathname : '';
}

function changes(fields: Fields, defaults: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([name, value]) => value !== defaults[name]));
}

export function addressOf(name: Page): string {
  let query: Fields = { page: name };
  if (name === 'scenarios') {
    const { scenario } = scenarioFields.value;
    query = { scenario, ...changes(scenarioFields.value, scenarioDefaults(scenario)) };
  } else if (name === 'model') {
    const baseURL = withoutSecrets(modelFields.value.baseURL);
    query = { ...query, ...changes({ ...modelFields.value, baseURL }, MODEL_DEFAULTS) };
  }
  return `#${new URLSearchParams(query)}`;
}

function readFields<T extends Fields>(query: URLSearchParams, defaults: T): T {
  const entries = Object.entries(defaults).map(([name, usual]) => {
    const [given, choices] = [query.get(name), (CHOICES as Record<string, Fields>)[name]];
    return [name, given !== null && (!choices || Object.hasOwn(choices, given)) ? given : usual];
  });
  return Object.fromEntries(entries);
}

function readAddress(): void {
  const query = new URLSearchParams(location.hash.slice(1));
  const name = query.get('page');
  const { scenario } = readFields(query, scenarioDefaults());
  // Only a flow has a field for it, so elsewhere a wrong value could not be mended.
  if (name === 'model' || !SCENARIOS[scenario].flow) query.delete('rounds');
  batch(() => {
    page.value = name === 'model' || name === 'inspector' ? name : 'scenarios';
    if (page.value === 'model') modelFields.value = readFields(query, MODEL_DEFAULTS);
    if (page.value === 'scenarios') scenarioFields.value = readFields(query, scenarioDefaults(scenario));
  });
}

export function goTo(name: Page): void {
  if (name !== page.value) history.pushState(null, '', addressOf(name));
  page.value = name;
}

export function followAddressBar(): void {
  readAddress();
  addEventListener('popstate', readAddress);
  effect(() => {
    const address = addressOf(page.value);
    try {
      history.replaceState(null, '', address);
    } catch {
      // Safari throws after 100 calls in a few seconds, which fast typing reaches. The next change catches up.
    }
  });
}
