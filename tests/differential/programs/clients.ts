import {
  Agent,
  getDefaultOpenAIClient,
  type Model,
  type ModelProvider,
  OpenAIChatCompletionsModel,
  OpenAIProvider,
  OpenAIResponsesModel,
  setDefaultOpenAIClient,
  setOpenAIAPI,
} from '@openai/agents';
import { add } from '../harness/fixtures.ts';
import { call, type Stage, say } from '../harness/stage.ts';

const adder = () => new Agent({ name: 'A', model: 'named', tools: [add] });
const sum = [call('add', { a: 1, b: 2 }), say('3')];

export async function buildsModelsInAProviderOfItsOwn({ client, play, runner, protocol }: Stage) {
  const openai = client(...sum);
  const modelProvider: ModelProvider = {
    getModel: (name = 'unnamed'): Model =>
      protocol === 'chat' ? new OpenAIChatCompletionsModel(openai, name) : new OpenAIResponsesModel(openai, name),
  };
  await play(adder(), 'Go', { runner: runner({ modelProvider }) });
}

export async function givesTheProviderAClient({ client, play, runner, protocol }: Stage) {
  const openAIClient = client(...sum, say('Again'));
  const modelProvider: ModelProvider = new OpenAIProvider({ openAIClient, useResponses: protocol === 'responses' });
  await play(adder(), 'Go', { runner: runner({ modelProvider }) });
  await play(new Agent({ name: 'B', model: await modelProvider.getModel('other') }), 'Go');
}

export async function setsTheDefaultClient({ client, play, runner, note, protocol }: Stage) {
  const openai = client(...sum);
  setDefaultOpenAIClient(openai);
  setOpenAIAPI(protocol === 'chat' ? 'chat_completions' : 'responses');
  note(getDefaultOpenAIClient() === openai);
  // The peer's own default provider keeps the first client that it sees.
  await play(adder(), 'Go', { runner: runner({ modelProvider: new OpenAIProvider() }) });
}
