import type { Signal } from '@preact/signals';
import type { ComponentChildren } from 'preact';
import { useId } from 'preact/hooks';

type Binding = { value: string; onChange(value: string): void };
type FieldProps = Binding & { label: string; hint?: string; fault?: string; wide?: boolean };
type ControlProps = { id: string; value: string; 'aria-invalid': boolean; 'aria-describedby'?: string };

export function bind<T extends Record<K, string>, K extends string>(fields: Signal<T>, name: K): Binding {
  return {
    value: fields.value[name],
    onChange(value) {
      fields.value = { ...fields.value, [name]: value };
    },
  };
}

function Field(props: FieldProps & { control(props: ControlProps): ComponentChildren }) {
  const { label, value, fault, hint, wide, control } = props;
  const id = useId();
  const note = fault ?? hint;
  return (
    <div class={wide ? 'field wide' : 'field'}>
      <label for={id}>{label}</label>
      {control({ id, value, 'aria-invalid': Boolean(fault), 'aria-describedby': note && `${id}-note` })}
      {note && (
        <p id={`${id}-note`} class={fault ? 'fault' : 'hint'}>
          {note}
        </p>
      )}
    </div>
  );
}

export function TextField(props: FieldProps & { placeholder?: string; inputMode?: string; secret?: boolean }) {
  const control = (shared: ControlProps) => (
    <input
      {...shared}
      type={(props.secret ? 'password' : 'text') as 'text'}
      placeholder={props.placeholder}
      inputMode={props.inputMode}
      autocomplete="off"
      autocapitalize="off"
      spellcheck={false}
      onInput={(event) => props.onChange(event.currentTarget.value)}
    />
  );
  return <Field {...props} control={control} />;
}

export function TextArea(props: FieldProps) {
  const control = (shared: ControlProps) => (
    <textarea {...shared} rows={3} onInput={(event) => props.onChange(event.currentTarget.value)} />
  );
  return <Field {...props} control={control} />;
}

export function Select(props: FieldProps & { choices: Record<string, string> }) {
  const control = (shared: ControlProps) => (
    <select {...shared} onChange={(event) => props.onChange(event.currentTarget.value)}>
      {Object.entries(props.choices).map(([value, title]) => (
        <option key={value} value={value}>
          {title}
        </option>
      ))}
    </select>
  );
  return <Field {...props} control={control} />;
}

type FileButtonProps = { label: string; multiple?: boolean; primary?: boolean; onFiles(files: File[]): void };

export function FileButton({ label, multiple, primary, onFiles }: FileButtonProps) {
  const take = (input: HTMLInputElement): void => {
    const files = [...(input.files ?? [])];
    // Otherwise choosing the same file again fires no event.
    input.value = '';
    if (files.length) onFiles(files);
  };
  return (
    <label class={primary ? 'button primary' : 'button'}>
      {label}
      <input type="file" class="unseen" multiple={multiple} onChange={(event) => take(event.currentTarget)} />
    </label>
  );
}
