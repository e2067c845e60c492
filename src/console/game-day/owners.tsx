import type { ReactNode } from 'react';
import { waitedMs } from '../../server/drill-chart.ts';
import type { Turn } from '../../server/drill-status.ts';
import { LIVE_MS, useRead } from '../api/hooks.ts';
import { useNow } from '../api/session.ts';
import { Asked } from '../parts/asked.tsx';
import { clock } from '../parts/format.ts';
import { Loaded } from '../parts/reading.tsx';
import { Status, stepLook } from '../parts/status.tsx';

interface OwnersProps {
  incident: string;
  turns: Turn[];
  isOver: boolean;
}

/** A chess clock for each team: it runs while they are asked about a step. */
export function Owners({ incident: id, turns, isOver }: OwnersProps): ReactNode {
  const query = useRead(
    'GET incidents/:id',
    { params: { id } },
    { everyMs: isOver ? undefined : LIVE_MS, follows: isOver },
  );
  const now = useNow();
  return (
    <Loaded reading={query} what="owners">
      {(incident) => (
        <ul className="divided" tabIndex={0} aria-label="Teams">
          {[...new Set([...incident.steps.map(({ owner }) => owner), ...turns.map(({ team }) => team)])].map(
            (team) => {
              const steps = incident.steps.filter(({ owner }) => owner === team);
              const open = isOver ? [] : turns.filter((turn) => turn.team === team && turn.until === null);
              const asking = incident.steps.filter((step) => open.some((turn) => turn.step === step.id));
              return (
                <li key={team} className={`line ${asking.length > 0 ? 'is-asking' : ''}`} aria-label={team}>
                  <div className="grow">
                    <strong>{team}</strong>{' '}
                    <span className="muted">
                      {steps.filter(({ endedAt }) => endedAt !== null).length} of {steps.length} steps ended
                    </span>
                    {asking.map((step) => (
                      <div key={step.id} className="facts">
                        <Status
                          look={{ ...stepLook(step), label: `${stepLook(step).label}: ${step.title}` }}
                        />
                        <Asked step={step} />
                      </div>
                    ))}
                  </div>
                  <span className="big figure" role="timer">
                    {clock(waitedMs(turns, team, now))}
                  </span>
                </li>
              );
            },
          )}
        </ul>
      )}
    </Loaded>
  );
}
