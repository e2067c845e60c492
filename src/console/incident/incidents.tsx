import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { IncidentSummary } from '../../incidents/views.ts';
import { count } from '../../wording.ts';
import { useAddress } from '../api/address.ts';
import { useLive } from '../api/hooks.ts';
import { keyIn } from '../parts/form.tsx';
import { pagePath } from '../parts/format.ts';
import { Empty, Page, Panel } from '../parts/page.tsx';
import { Loaded } from '../parts/reading.tsx';
import { type Column, Table } from '../parts/rows.tsx';
import { StateFilter } from '../parts/state-filter.tsx';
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
  { name: 'Agent', width: '2fr', cell: ({ agents }) => agents.join(', ') },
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
        <span className="muted">No step</span>
      ) : (
        [...new Set(waiting.map(({ owner }) => owner))].map((owner) => (
          <span key={owner} className="tag">
            {owner}
          </span>
        ))
      ),
  },
  { name: 'Opened', width: '10rem', cell: ({ openedAt }) => <Moment at={openedAt} /> },
];

export function IncidentTable({ incidents }: { incidents: IncidentSummary[] }): ReactNode {
  return <Table label="Incidents" items={incidents} columns={COLUMNS} keyOf={({ id }) => id} />;
}

export function Incidents(): ReactNode {
  const [{ find = '', ...address }, change] = useAddress();
  const state = keyIn(INCIDENT_LOOKS, address.state);
  const listing = useLive('GET incidents', { query: { limit: MAX_INCIDENTS, state } }, EVERY_MS);
  const all = listing.data?.incidents;
  const terms = find.toLowerCase().split(/\s+/);
  const shown = (all ?? []).filter(({ id, runbook, agents }) => {
    const text = [runbook, id, ...agents].join(' ').toLowerCase();
    return terms.every((term) => text.includes(term));
  });
  const note =
    all && `${count(shown.length, 'incident')}${all.length === MAX_INCIDENTS ? ', of the newest only' : ''}`;
  return (
    <Page title="Incidents">
      <Panel
        title="Open first, then newest"
        note={note}
        reading={listing}
        actions={
          <>
            <input
              type="search"
              aria-label="Agent, runbook or id"
              placeholder="Agent, runbook or id"
              value={find}
              onChange={({ target }) => change({ find: target.value })}
            />
            <StateFilter looks={INCIDENT_LOOKS} />
          </>
        }
      >
        <Loaded reading={listing} what="incidents">
          {() =>
            shown.length > 0 ? (
              <IncidentTable incidents={shown} />
            ) : (
              <Empty title={find || state ? 'No incident matches' : 'No incident yet'}>
                An alert opens one, or you can <Link href="/start">start a runbook</Link>.
              </Empty>
            )
          }
        </Loaded>
      </Panel>
    </Page>
  );
}
