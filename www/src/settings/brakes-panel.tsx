import type { Signal } from '@preact/signals';
import { useState } from 'preact/hooks';
import { bind, Select, TextField } from '../ui/fields';
import { BRAKE_CHOICES, type BrakeFields, LIMIT_NAMES, LIMITS, readBrakes } from './brakes';

type Props<T> = { fields: Signal<T>; roundsLabel?: string };

export function BrakesPanel<T extends BrakeFields>({ fields, roundsLabel }: Props<T>) {
  // On a phone the panel starts closed, so that the run is on the first screen.
  const [isOpen, setOpen] = useState(() => matchMedia('(min-width: 900px)').matches);
  const { faults } = readBrakes(fields.value);
  const field = (name: keyof BrakeFields) => ({ ...bind(fields, name), fault: faults[name] });
  return (
    <details
      class="panel brakes"
      open={isOpen || Object.keys(faults).length > 0}
      onToggle={(event) => setOpen(event.currentTarget.open)}
    >
      <summary>
        <h2>Brakes</h2>
      </summary>
      <div class="field-grid">
        <TextField label="Max turns" {...field('maxTurns')} placeholder="10" />
        <TextField label="Tool timeout (ms)" {...field('toolTimeoutMs')} placeholder="300000" inputMode="numeric" />
        <Select label="Loop detection" {...field('loopDetection')} choices={BRAKE_CHOICES.loopDetection} />
        <Select label="Wrap up" {...field('wrapUp')} choices={BRAKE_CHOICES.wrapUp} />
        <Select label="Error handler" {...field('handler')} choices={BRAKE_CHOICES.handler} wide />
        {roundsLabel && <TextField label={roundsLabel} {...field('rounds')} placeholder="5" inputMode="numeric" wide />}
      </div>
      <fieldset class="field-grid">
        <legend>Limits, shared with every sub-agent</legend>
        {LIMIT_NAMES.map((name) => (
          <TextField
            key={name}
            label={LIMITS[name].label}
            {...field(name)}
            placeholder={name === 'totalTurns' ? '10 × max turns' : 'No limit'}
            inputMode={LIMITS[name].whole ? 'numeric' : 'decimal'}
          />
        ))}
      </fieldset>
    </details>
  );
}
