import { clip, plural } from '../format';
import { agentJob, type Job } from '../run/job';
import { LiveView } from '../run/live-view';
import { RunButtons } from '../run/run-buttons';
import { Session } from '../run/session';
import { withoutSecrets } from '../settings/address-bar';
import { type Brakes, readBrakes } from '../settings/brakes';
import { BrakesPanel } from '../settings/brakes-panel';
import { codeFor } from '../settings/code';
import { CodePanel } from '../settings/code-panel';
import { CHOICES, modelFields } from '../settings/fields';
import { bind, Select, TextArea, TextField } from '../ui/fields';
import { Panel } from '../ui/panel';
import { Scroller } from '../ui/scroller';
import { assistant, notes } from './assistant';
import { apiKey, origin, protocol, readPrice, remoteModel } from './connection';
import { tabModel } from './tab-model';
import { TabModelPicker } from './tab-model-picker';

const READY = {
  headline: 'Put your own model under the same brakes',
  detail:
    'It gets a clock, a calculator and notes. Nothing is sent until you press Run, and then only to the server that you name.',
};

/** Small models call tools best without randomness, and may otherwise write until the context is full. */
const TAB_SETTINGS = { temperature: 0, maxTokens: 512 };

const session = new Session();

function prepare({ toolTimeoutMs }: Brakes): Job {
  const loaded = tabModel.value;
  const agent =
    !protocol.value && loaded.phase === 'ready'
      ? assistant(loaded.model, toolTimeoutMs, TAB_SETTINGS)
      : assistant(remoteModel(), toolTimeoutMs);
  return agentJob(agent, modelFields.value.prompt);
}

function obstacleToRun(hasFaults: boolean): string | undefined {
  const { model, prompt } = modelFields.value;
  if (!protocol.value && tabModel.value.phase !== 'ready') return 'Load a model first.';
  if (protocol.value && !model.trim()) return 'Name a model first.';
  if (!prompt.trim()) return 'Write a prompt first.';
  if (hasFaults || (protocol.value && (!origin.value || readPrice().fault))) return 'Mend the setting that is marked.';
}

export function OwnModelPage() {
  const fields = modelFields.value;
  const { brakes, faults } = readBrakes(fields);
  const model = protocol.value && {
    protocol: fields.protocol,
    name: fields.model,
    baseURL: withoutSecrets(fields.baseURL),
    price: readPrice().price,
  };
  return (
    <div class="workbench">
      <div class="stack">
        <div class="panel controls">
          <Select label="Protocol" {...bind(modelFields, 'protocol')} choices={CHOICES.protocol} />
          {protocol.value ? <ServerFields /> : <TabModelPicker onUnload={() => session.clear()} />}
          <TextArea label="Prompt" {...bind(modelFields, 'prompt')} />
          <RunButtons
            session={session}
            obstacle={obstacleToRun(Object.keys(faults).length > 0)}
            onRun={() => session.start(() => prepare(brakes), brakes)}
          />
        </div>
        <BrakesPanel fields={modelFields} />
      </div>
      <div class="stack">
        <LiveView
          session={session}
          brakes={brakes}
          ready={READY}
          running={{ headline: 'Running…', detail: 'Stop aborts the request and keeps what has come so far.' }}
          world={notes.value.length > 0 && <Notes />}
        />
        <CodePanel code={codeFor({ entry: 'run', prompt: fields.prompt, model }, brakes)} />
      </div>
    </div>
  );
}

function ServerFields() {
  const setKey = (key: string): void => {
    apiKey.value = key;
  };
  return (
    <div class="field-grid">
      <TextField
        label="Base URL"
        {...bind(modelFields, 'baseURL')}
        placeholder={protocol.value?.usualURL}
        hint="It must allow this page’s requests (CORS)."
        fault={origin.value ? undefined : 'Start it with https:// or http://.'}
        wide
      />
      <TextField label="Model" {...bind(modelFields, 'model')} wide />
      <TextField
        label="API key"
        value={apiKey.value}
        onChange={setKey}
        placeholder="A local server needs none"
        hint={`Kept in memory, and sent only to ${origin.value ?? 'the base URL'}.`}
        secret
        wide
      />
      <TextField
        label="$ per 1M tokens in"
        {...bind(modelFields, 'inputPrice')}
        placeholder="Optional"
        inputMode="decimal"
      />
      <TextField
        label="$ per 1M tokens out"
        {...bind(modelFields, 'outputPrice')}
        placeholder="Optional"
        inputMode="decimal"
        fault={readPrice().fault}
      />
    </div>
  );
}

function Notes() {
  return (
    <Panel title="Notes" actions={<span class="hint">{plural(notes.value.length, 'note')}</span>}>
      <Scroller label="Saved by the model">
        <ul class="entries">
          {notes.value.map((note, index) => (
            <li key={index}>{clip(note, 500)}</li>
          ))}
        </ul>
      </Scroller>
    </Panel>
  );
}
