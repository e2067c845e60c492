import type { ReactNode } from 'react';
import { Icon } from './icon.tsx';
import { Sentence } from './text.tsx';

export function Problem({
  error,
  children,
}: {
  error: Pick<Error, 'message'> | null;
  children?: ReactNode;
}): ReactNode {
  return (
    error && (
      <div className="problem" role="alert">
        <Icon name="warning" />
        <p className="grow">
          <Sentence>{error.message}</Sentence>
        </p>
        {children}
      </div>
    )
  );
}

/** Why the buttons beside it are disabled. It is plain text, since a phone shows no tooltip. */
export function WhyNot({ reasons }: { reasons: (string | null | undefined)[] }): ReactNode {
  const given = [...new Set(reasons)].filter(Boolean);
  return given.length > 0 && <small className="why-not">{given.join(' ')}</small>;
}
