import { computed } from '@preact/signals';
import { LiveView } from '../run/live-view';
import { RunButtons } from '../run/run-buttons';
import { Session } from '../run/session';
import { readBrakes } from '../settings/brakes';
import { BrakesPanel } from '../settings/brakes-panel';
import { codeFor } from '../settings/code';
import { CodePanel } from '../settings/code-panel';
import { CHOICES, scenarioDefaults, scenarioFields } from '../settings/fields';
import { bind, Select } from '../ui/fields';
import { SCENARIOS } from './catalogue';
import { Ledger, refunds } from './ledger';
import { hasUnfinishedRefund, isWaitingForBank } from './refunds';
import { Stage } from './stage';

const ROUNDS_LABELS = { loop: 'Max iterations', goal: 'Max continuations' };
const RUNNING = { headline: 'Running…', detail: 'The model is scripted. The loop and its brakes are the real ones.' };
const RELOAD_NOW = {
  headline: 'Running: now reload the page',
  detail: 'The refund is in the ledger, but the run does not know that yet. The bank replies in 20 seconds.',
};

const session = new Session();
const scenario = computed(() => SCENARIOS[scenarioFields.value.scenario]);

scenario.subscribe(() => {
  session.clear();
  refunds.value = [];
});

function runScenario(): void {
  const { brakes } = readBrakes(scenarioFields.value);
  const { build, prompt } = scenario.value;
  session.start(() => build(new Stage(scenarioFields.value.pace, brakes.toolTimeoutMs), prompt), brakes);
}

export function resumeAfterReload(): void {
  if (scenario.value.durable && hasUnfinishedRefund()) runScenario();
}

function chooseScenario(name: string): void {
  scenarioFields.value = { ...scenarioDefaults(name), pace: scenarioFields.value.pace };
}

export function ScenarioPage() {
  const { story, tip, prompt, flow, durable, hasLedger } = scenario.value;
  const { brakes, faults } = readBrakes(scenarioFields.value);
  const obstacle = Object.keys(faults).length ? 'Mend the setting that is marked below.' : undefined;
  const reloadButton = isWaitingForBank.value && (
    <button type="button" class="primary" onClick={() => location.reload()}>
      Reload the page
    </button>
  );
  return (
    <div class="workbench">
      <div class="stack">
        <div class="panel controls">
          <Select
            label="Scenario"
            value={scenarioFields.value.scenario}
            onChange={chooseScenario}
            choices={CHOICES.scenario}
          />
          <p>{story}</p>
          <RunButtons session={session} obstacle={obstacle} onRun={runScenario} />
          <p class="tip">{tip}</p>
          <div class="inline-field">
            <Select label="Scripted model’s pace" {...bind(scenarioFields, 'pace')} choices={CHOICES.pace} />
          </div>
        </div>
        <BrakesPanel fields={scenarioFields} roundsLabel={flow && ROUNDS_LABELS[flow]} />
      </div>
      <div class="stack">
        <LiveView
          session={session}
          brakes={brakes}
          ready={{
            headline: 'Watch an agent run away, be stopped, and continue',
            detail:
              'Press Run. The model is scripted, so you need no key. The loop is the real one, running in this tab as WebAssembly.',
          }}
          running={isWaitingForBank.value ? RELOAD_NOW : RUNNING}
          whileRunning={reloadButton}
          world={hasLedger && <Ledger />}
        />
        <CodePanel code={codeFor({ entry: flow ?? 'run', prompt, durable }, brakes)} />
      </div>
    </div>
  );
}
