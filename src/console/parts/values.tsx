import type { ReactNode } from 'react';
import type { StoredFields } from '../../policy/projection.ts';
import { shortened } from './format.ts';

/** Stored arguments or results: each name beside its value, with what is nested laid out. */
export function Values({ of: values }: { of: StoredFields }): ReactNode {
  const entries = Object.entries(values);
  if (entries.length === 0) return <span className="muted">None stored</span>;
  return (
    <dl className="values mono">
      {entries.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{shortened(typeof value === 'string' ? value : JSON.stringify(value, null, 2))}</dd>
        </div>
      ))}
    </dl>
  );
}
