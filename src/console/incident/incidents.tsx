import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import type { IncidentSummary } from '../../incidents/views.ts';
import { count } from '../../wording.ts';
import { useLive } from '../api/hooks.ts';
import { pagePath } from '../parts/format.ts';
import { Empty, Loaded, Page, Panel } from '../parts/page.tsx';
import { type Column, Filter, Table } from '../parts/rows.tsx';
import { INCIDENT_LOOKS, Status } from '../parts/status.tsx';
import { Moment } from '../parts/text.tsx';

const MAX_INCIDENTS = 20_000;
const EVERY_MS = 15_000;

const COLUMNS: Column<IncidentSummary>[] = [
  {
    name: 'Incident',
    width: '3fr',
    isWide: true,
    cell: ({ id, runbook }) => (
      <Link className="row-link" href={pagePath`/incidents/${id}`}>
        {runbook} <span className="id">{id}</span>
      </Link>
    ),
  },
  { name: 'State', width: '7rem', cell: ({ state }) => <Status look={INCIDENT_LOOKS[state]} /> },
  {
    name: 'Steps',
    width: '9rem',
    cell: ({ steps, stepsEnded }) => (
      <span className="status figure">
        <progress max={steps} value={stepsEnded} aria-hidden />
        {stepsEnded} of {steps}
      </span>
    ),
  },
  {
    name: 'Waiting for',
    width: '2fr',
    cell: ({ state, steps, stepsEnded, waiting }) =>
      state === 'open' && stepsEnded === steps ? (
        <span className="muted">To be closed</span>
      ) : (
        [...new Set(waiting.map(({ owner }) => owner))].map((owner) => (
          <span key={owner} className="tag">
            {owner}
          </span>
        ))
      ),
  },
  { name: 'Opened', width: '8rem', cell: ({ openedAt }) => <Moment at={openedAt} /> },
];

export function IncidentTable({ incidents }: { incidents: IncidentSummary[] }): ReactNode {
  return <Table label="Incidents" items={incidents} columns={COLUMNS} keyOf={({ id }) => id} />;
}

export function Incidents(): ReactNode {
  const listing = useLive('GET incidents', { query: { limit: MAX_INCIDENTS } }, EVERY_MS);
  const [filter, setFilter] = useState('');
  const all = listing.data?.incidents;
  const shown = (all ?? []).filter(({ id, runbook, state }) =>
    `${runbook} ${id} ${state}`.toLowerCase().includes(filter),
  );
  const note =
    all && `${count(shown.length, 'incident')}${all.length === MAX_INCIDENTS ? ', of the newest only' : ''}`;
  return (
    <Page title="Incidents">
      <Panel
        title="Open first, then newest"
        note={note}
        actions={<Filter label="Filter incidents" onChange={setFilter} />}
      >
        <Loaded query={listing} what="incidents">
          {() =>
            shown.length > 0 ? (
              <IncidentTable incidents={shown} />
            ) : (
              <Empty title={filter ? 'No incident matches' : 'No incident yet'}>
                {filter ? 'Filter by runbook, id or state' : 'An alert opens one'}, or{' '}
                <Link href="/start">start a runbook</Link>.
              </Empty>
            )
          }
        </Loaded>
      </Panel>
    </Page>
  );
}
