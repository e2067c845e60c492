import type { ReactNode } from 'react';

/** Names with their values. One that has no value is left out. */
export function Particulars({ rows }: { rows: Record<string, ReactNode> }): ReactNode {
  return (
    <dl className="particulars">
      {Object.entries(rows).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
