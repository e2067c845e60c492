import { type ComponentProps, type ReactNode, type SubmitEvent, useId } from 'react';

/** A submit handler that is given the form's values by name, less the spaces that pasting and phones add. */
export function onValues(
  use: (values: Record<string, string>, form: HTMLFormElement) => void,
): (event: SubmitEvent<HTMLFormElement>) => void {
  return (event) => {
    event.preventDefault();
    for (const field of event.currentTarget.querySelectorAll('textarea')) field.value = field.value.trim();
    if (!event.currentTarget.reportValidity()) return;
    const entries = [...new FormData(event.currentTarget)];
    const texts = entries.flatMap(([name, value]) =>
      typeof value === 'string' ? [[name, value.trim()] as const] : [],
    );
    use(Object.fromEntries(texts), event.currentTarget);
  };
}

export function Field({
  label,
  hint,
  ...input
}: { label: string; hint?: ReactNode } & ComponentProps<'input'>): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <input
        id={id}
        aria-describedby={`${id}-hint`}
        autoComplete="off"
        autoCapitalize="none"
        autoCorrect="off"
        spellCheck={false}
        {...input}
      />
      <small id={`${id}-hint`}>{hint}</small>
    </div>
  );
}

export function Reason({ required = true }: { required?: boolean }): ReactNode {
  return (
    <label className="field">
      <span>Reason ({required ? 'required' : 'optional'})</span>
      <textarea name="reason" rows={2} required={required} maxLength={10_000} />
    </label>
  );
}

interface ChoicesProps {
  legend: string;
  name: string;
  /** Each value, with its label and what it means. */
  options: [value: string, label: string, hint?: string][];
  initial?: string | undefined;
  onChange?: (value: string) => void;
}

export function Choices({ legend, name, options, initial, onChange }: ChoicesProps): ReactNode {
  return (
    <fieldset className="choices">
      <legend>{legend}</legend>
      {options.map(([value, label, hint]) => (
        <label key={value}>
          <input
            type="radio"
            required
            name={name}
            value={value}
            defaultChecked={value === initial}
            onChange={() => onChange?.(value)}
          />
          <span>
            <strong>{label}</strong> <small>{hint}</small>
          </span>
        </label>
      ))}
    </fieldset>
  );
}

/** What was picked among `Choices` that were made from this table's keys. */
export function picked<Key extends string>(table: Record<Key, unknown>, value = ''): Key {
  const isKey = (text: string): text is Key => Object.hasOwn(table, text);
  if (isKey(value)) return value;
  throw new Error('Pick one of the choices.');
}
