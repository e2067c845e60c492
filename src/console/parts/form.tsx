import { type ComponentProps, type ReactNode, type SubmitEvent, useId } from 'react';
import { UNIT_MS } from '../../time.ts';
import { words } from './format.ts';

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
      typeof value === 'string' ? [[name, value.replaceAll('\r\n', '\n').trim()] as const] : [],
    );
    use(Object.fromEntries(texts), event.currentTarget);
  };
}

const MAX_HOURS = 10 * 365 * 24;

interface FieldProps extends ComponentProps<'input'> {
  label: string;
  hint?: ReactNode;
  /** Values to offer. Any other may be typed. */
  suggestions?: readonly string[] | undefined;
  /** It takes one value on each line. */
  isList?: boolean | undefined;
}

export function Field({ label, hint, suggestions, isList, ...input }: FieldProps): ReactNode {
  const id = useId();
  const { name, defaultValue, required } = input;
  const shared = {
    id,
    'aria-describedby': `${id}-hint`,
    autoComplete: 'off',
    autoCapitalize: 'none',
    autoCorrect: 'off',
    spellCheck: false,
  };
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {isList ? (
        <textarea {...shared} {...{ name, defaultValue, required }} rows={2} placeholder="One on each line" />
      ) : (
        <input {...shared} list={suggestions && `${id}-list`} {...input} />
      )}
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((value) => (
            <option key={value} value={value} />
          ))}
        </datalist>
      )}
      <small id={`${id}-hint`}>{hint}</small>
    </div>
  );
}

export function HoursField(field: FieldProps): ReactNode {
  return <Field type="number" min={0} max={MAX_HOURS} step="any" {...field} />;
}

export function hoursInMs(hours: string): number {
  return Math.round(Number(hours) * UNIT_MS.h);
}

interface SelectProps extends ComponentProps<'select'> {
  label: string;
  options: (readonly [value: string, label: string])[];
  /** Its label is only for screen readers. */
  isBare?: boolean;
}

export function Select({ label, options, isBare, ...select }: SelectProps): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id} className={isBare ? 'unseen' : undefined}>
        {label}
      </label>
      <select id={id} {...select}>
        {options.map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}

/** It has no `maxLength`, which would cut a paste in silence. The server says when a text is too long. */
export function Reason({ required = true }: { required?: boolean }): ReactNode {
  return (
    <label className="field">
      <span>Reason ({required ? 'required' : 'optional'})</span>
      <textarea name="reason" rows={2} required={required} />
    </label>
  );
}

export type Option = [value: string, label: string, hint?: string];

interface ChoicesProps {
  legend: string;
  name: string;
  /** Each value, with its label and what it means. */
  options: Option[];
  /** Any number may be ticked. */
  takesMany?: boolean;
  /** Why an option cannot be picked. It is shown in place of its hint. */
  whyNot?: (value: string) => string | null | undefined;
  initial?: string | undefined;
  onChange?: (value: string) => void;
}

export function Choices({
  legend,
  name,
  options,
  takesMany,
  whyNot,
  initial,
  onChange,
}: ChoicesProps): ReactNode {
  return (
    <fieldset className="choices">
      <legend>{legend}</legend>
      {options.map(([value, label, hint]) => (
        <label key={value}>
          <input
            type={takesMany ? 'checkbox' : 'radio'}
            required={!takesMany}
            disabled={Boolean(whyNot?.(value))}
            name={name}
            value={value}
            defaultChecked={value === initial}
            onChange={() => onChange?.(value)}
          />
          <span>
            <strong>{label}</strong> <small>{whyNot?.(value) ?? hint}</small>
          </span>
        </label>
      ))}
    </fieldset>
  );
}

/** One option for each key of a table of meanings. */
export function optionsOf(meanings: Record<string, string>): Option[] {
  return Object.entries(meanings).map(([value, meaning]) => [value, words(value), meaning]);
}

/** The text, if it is one of this table's keys. */
export function keyIn<Key extends string>(table: Record<Key, unknown>, value = ''): Key | undefined {
  const isKey = (text: string): text is Key => Object.hasOwn(table, text);
  return isKey(value) ? value : undefined;
}

/** What was picked among `Choices` that were made from this table's keys. */
export function picked<Key extends string>(table: Record<Key, unknown>, value?: string): Key {
  const key = keyIn(table, value);
  if (key) return key;
  throw new Error('Pick one of the choices.');
}
