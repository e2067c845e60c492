import { type ReactNode, useState } from 'react';
import { hasStatus } from '../api/client.ts';
import type { Reading } from '../api/hooks.ts';
import { useDeviceTime } from '../api/session.ts';
import { clock } from './format.ts';
import { Problem } from './problem.tsx';
import { busy, Status, warn } from './status.tsx';

const JUST_NOW_MS = 3000;

type Dated = Pick<Reading<unknown>, 'readAt' | 'freshForMs'>;

function useAge({ readAt, freshForMs }: Dated): { ageMs: number; isOld: boolean } {
  const ageMs = useDeviceTime() - readAt;
  return { ageMs, isOld: ageMs > freshForMs };
}

/** How long ago the server said this. */
export function Age({ of }: { of: Dated }): ReactNode {
  const { ageMs, isOld } = useAge(of);
  if (of.readAt === 0) return null;
  const words = `Read ${ageMs < JUST_NOW_MS ? 'just now' : `${clock(ageMs)} ago`}`;
  return <small className="age figure">{isOld ? <Status look={warn(words, 'clock')} /> : words}</small>;
}

/** Takes the colour out of what is inside once its reading is old, so that an earlier green cannot pass for today's. */
function Ageing({ of, children }: { of: Dated; children: ReactNode }): ReactNode {
  return <div className={`reading ${useAge(of).isOld ? 'is-old' : ''}`}>{children}</div>;
}

interface LoadedProps<Data> {
  reading: Reading<Data>;
  what: string;
  children: (data: Data) => ReactNode;
}

/** A read in each of its states. What has once loaded stays up through a failure, and greys by itself. */
export function Loaded<Data>({ reading, what, children }: LoadedProps<Data>): ReactNode {
  const { data } = reading;
  // A query with no data forgets its error each time that it tries again, and the message would blink.
  const [error, setError] = useState(reading.error);
  if (!reading.isPending && reading.error !== error) setError(reading.error);
  // The shell's banner says so when the server is away, and the age when only this read is.
  const isNews = data === undefined || !hasStatus(error, null);
  return (
    <>
      <Problem error={isNews ? error : null}>
        <button type="button" onClick={reading.readAgain}>
          Try again
        </button>
      </Problem>
      {data !== undefined && <Ageing of={reading}>{children(data)}</Ageing>}
      {data === undefined && !error && (
        <div className="empty" role="status">
          <Status look={busy(`Loading ${what}…`)} />
        </div>
      )}
    </>
  );
}
