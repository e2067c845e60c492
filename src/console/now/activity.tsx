import type { ReactNode } from 'react';
import { count, figure, formatDuration } from '../../wording.ts';
import { useLive } from '../api/hooks.ts';
import { percent } from '../parts/format.ts';
import { Loaded } from '../parts/reading.tsx';

const EVERY_MS = 10_000;

/** An agent's writes of the last hour, and how much of each limit it has used. */
export function Activity({ agent: name }: { agent: string }): ReactNode {
  const activity = useLive('GET agents/:name/activity', { params: { name } }, EVERY_MS);
  return (
    activity.data && (
      <Loaded reading={activity} what="its writes">
        {({ writes: { total, slots }, limits }) => (
          <ul className="facts muted" aria-label={`Writes and limits of ${name}`}>
            <li className="status">
              {total > 0 && (
                <span className="spark" role="img" aria-label={`In each five minutes: ${slots.join(', ')}`}>
                  {slots.map((writes, slot) => (
                    <span
                      key={slot}
                      className="bar tool"
                      style={{ height: percent(writes, Math.max(...slots)) }}
                    />
                  ))}
                </span>
              )}
              {count(total, 'successful write')} captured in the last hour
            </li>
            {limits.map(({ tool, sum, used, max, perMs }, index) => (
              <li key={index} className="status">
                <progress max={max} value={used} aria-hidden />
                {tool}: {figure(used)} of {figure(max)} {sum ? `in ${sum}` : 'calls'} per{' '}
                {formatDuration(perMs)}
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    )
  );
}
