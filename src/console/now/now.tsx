import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { IncidentSummary } from '../../incidents/views.ts';
import { count } from '../../wording.ts';
import { useLive } from '../api/hooks.ts';
import { useSession } from '../api/session.ts';
import { IncidentTable } from '../incident/incidents.tsx';
import { Asked, isWaitingFor } from '../parts/asked.tsx';
import { pagePath } from '../parts/format.ts';
import { Empty, Page, Panel } from '../parts/page.tsx';
import { Loaded } from '../parts/reading.tsx';
import { WhyNot } from '../parts/problem.tsx';
import { type Column, Table } from '../parts/rows.tsx';
import { Status, stepLook } from '../parts/status.tsx';
import { Agent } from './agent.tsx';

const OPEN_EVERY_MS = 2000;

type Waiting = IncidentSummary['waiting'][number] & { incident: IncidentSummary };

const COLUMNS: Column<Waiting>[] = [
  {
    name: 'Step',
    width: '3fr',
    isWide: true,
    cell: ({ id, title, incident }) => (
      <Link className="row-link" href={pagePath`/incidents/${incident.id}?step=${id}`}>
        {title} <span className="muted">in {[incident.runbook, ...incident.agents].join(', ')}</span>{' '}
        <span className="id">{incident.id}</span>
      </Link>
    ),
  },
  { name: 'State', width: '9rem', cell: (step) => <Status look={stepLook(step)} /> },
  { name: 'Owner', width: '1fr', cell: ({ owner }) => <span className="tag">{owner}</span> },
  { name: 'Timers', width: '3fr', cell: (step) => <Asked step={step} /> },
];

export function Now(): ReactNode {
  const { agents, mayNot } = useSession();
  const open = useLive('GET incidents', { query: { state: 'open', limit: 100_000 } }, OPEN_EVERY_MS);
  return (
    <Page title="Now">
      <Panel title="Waiting for you" reading={open}>
        <Loaded reading={open} what="your steps">
          {({ incidents }) => <WaitingForMe incidents={incidents} />}
        </Loaded>
      </Panel>
      <Panel title="Agents" actions={<WhyNot reasons={[mayNot.halt]} />}>
        {agents.length === 0 ? (
          <Empty title="No agent yet">
            Declare one under <code>agents</code> in firebreak.yaml, or start one whose guard names this
            server.
          </Empty>
        ) : (
          <ul className="divided">
            {agents.map((name) => (
              <Agent key={name} name={name} />
            ))}
          </ul>
        )}
      </Panel>
      <Panel title="Open incidents" reading={open}>
        <Loaded reading={open} what="incidents">
          {({ incidents }) =>
            incidents.length === 0 ? (
              <Empty title="No open incident">
                An alert opens one, or you can <Link href="/start">start a runbook</Link>.
              </Empty>
            ) : (
              <IncidentTable incidents={incidents} />
            )
          }
        </Loaded>
      </Panel>
    </Page>
  );
}

function WaitingForMe({ incidents }: { incidents: IncidentSummary[] }): ReactNode {
  const { actsFor } = useSession();
  const all = incidents.flatMap((incident) => incident.waiting.map((step) => ({ ...step, incident })));
  const mine = all
    .filter((step) => isWaitingFor(actsFor, step))
    .toSorted((a, b) => (a.askedAt ?? 0) - (b.askedAt ?? 0));
  if (mine.length > 0)
    return (
      <Table
        label="Your steps"
        items={mine}
        columns={COLUMNS}
        keyOf={({ id, incident }) => incident.id + id}
      />
    );
  return (
    <Empty title="Nothing needs you">
      {all.length > 0 && `${count(all.length, 'step waits', 'steps wait')} for other teams. `}
      {actsFor.length > 0
        ? `A step appears here when it waits for ${actsFor.join(' or ')}.`
        : 'To take steps, you need the responder role and a place in a team.'}
    </Empty>
  );
}
