import { UserError } from '../errors.js';
import { ANYTHING, BOOLEAN, checkOptions, FUNCTION, STRING } from '../options.js';
import { BuiltInModel, checkClient, modelOnClient, type OpenAIClient } from './openai-client.js';
import { type ByNameOptions, type Client, defaults, modelByName } from './provider.js';

export type OpenAIProviderOptions = ByNameOptions & {
  /** Stands for all the other options but `useResponses`. */
  openAIClient?: OpenAIClient;
};

/** Turns a model's name into a model on OpenAI, on the server at `baseURL`, or on that of an `openai` client. */
export class OpenAIProvider {
  readonly #options: ByNameOptions;
  readonly #client?: Client;

  constructor(options: OpenAIProviderOptions = {}) {
    checkOptions('OpenAIProvider', options, {
      apiKey: ANYTHING,
      baseURL: ANYTHING,
      headers: ANYTHING,
      fetch: FUNCTION,
      dangerouslyAllowBrowser: BOOLEAN,
      organization: STRING,
      project: STRING,
      useResponses: BOOLEAN,
      openAIClient: ANYTHING,
    });
    const { openAIClient, ...own } = options;
    this.#options = own;
    if (openAIClient === undefined) return;
    const clash = Object.entries(own).find(([key, value]) => value !== undefined && key !== 'useResponses');
    if (clash) throw new UserError(`OpenAIProvider: set \`${clash[0]}\` on the \`openAIClient\`, not beside it.`);
    this.#client = clientOf('OpenAIProvider', openAIClient);
  }

  getModel(name?: string): BuiltInModel {
    return new BuiltInModel(modelByName(name, this.#options, this.#client));
  }

  /** There is nothing to close: flyball keeps no connection of its own. */
  async close(): Promise<void> {}
}

function clientOf(where: string, client: OpenAIClient): Client {
  checkClient(where, client);
  return { client, model: (protocol, name) => modelOnClient(where, client, protocol, name) };
}

/** Sends models that are given as plain strings to this client's server. */
export function setDefaultOpenAIClient(client: OpenAIClient): void {
  defaults().client = clientOf('setDefaultOpenAIClient', client);
}

export function getDefaultOpenAIClient(): OpenAIClient | undefined {
  return defaults().client?.client;
}
