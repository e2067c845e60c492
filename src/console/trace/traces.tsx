import type { ReactNode } from 'react';
import { Link, useLocation, useSearch } from 'wouter';
import type { FindingKind } from '../../server/console/trace-findings.ts';
import type { ListedTrace } from '../../server/trace-search.ts';
import { count } from '../../wording.ts';
import { useAddress } from '../api/address.ts';
import { useRead } from '../api/hooks.ts';
import { useSession } from '../api/session.ts';
import { Field, keyIn, onValues, Select } from '../parts/form.tsx';
import { pagePath } from '../parts/format.ts';
import { Empty, Page, Panel } from '../parts/page.tsx';
import { Loaded } from '../parts/reading.tsx';
import { type Column, Table } from '../parts/rows.tsx';
import { Status } from '../parts/status.tsx';
import { Moment } from '../parts/text.tsx';
import { OUTCOME_LOOKS } from './looks.ts';
import type { PurposeProps } from './purpose.tsx';

const PAGE_TRACES = 200;

const FINDINGS: Record<FindingKind | 'any', string> = {
  any: 'Any finding',
  repeat: 'Repeat',
  'possible-repeat': 'May repeat',
  unchecked: 'Unchecked write',
  failure: 'Failure',
  'hidden-timeout': 'Hidden timeout',
  gap: 'Gap',
};

const COLUMNS: Column<ListedTrace>[] = [
  {
    name: 'Trace',
    width: '16rem',
    isWide: true,
    cell: ({ id }) => (
      <Link className="row-link mono" href={pagePath`/traces/${id}`}>
        {id}
      </Link>
    ),
  },
  { name: 'Agent', width: '1fr', cell: ({ agent }) => agent },
  {
    name: 'Outcome',
    width: '6.5rem',
    cell: ({ outcome }) => outcome && <Status look={OUTCOME_LOOKS[outcome]} />,
  },
  {
    name: 'Findings',
    width: '2fr',
    cell: ({ findings }) =>
      findings?.map((kind) => (
        <span key={kind} className="tag">
          {FINDINGS[kind]}
        </span>
      )),
  },
  {
    name: 'Size',
    width: '5rem',
    cell: ({ events }) => <span className="muted">{count(events, 'span')}</span>,
  },
  { name: 'Started', width: '9rem', cell: ({ startedAt }) => <Moment at={startedAt} /> },
];

export function Traces({ purpose, notice }: PurposeProps): ReactNode {
  const [{ agent, tool, since, until, outcome, finding, after }, change] = useAddress();
  const query = {
    agent,
    tool,
    after,
    since: timeOf(since),
    until: timeOf(until),
    outcome: keyIn(OUTCOME_LOOKS, outcome),
    finding: keyIn(FINDINGS, finding),
  };
  const listing = useRead('GET traces', {
    query: { ...query, purpose, view: 'findings', limit: PAGE_TRACES },
  });
  const isSearch = Object.values(query).some(Boolean);
  return (
    <Page title="Traces" actions={notice}>
      <Search key={useSearch()} onSame={listing.readAgain} />
      <Panel
        title="Newest first"
        reading={listing}
        note={listing.data && count(listing.data.traces.length, 'trace')}
      >
        <Loaded reading={listing} what="traces">
          {({ traces, next, withheld }) => (
            <>
              {withheld && (
                <p className="toolbar warn">
                  Hidden here: {count(withheld, 'trace')} of a class that your role may not read.
                </p>
              )}
              {traces.length > 0 && (
                <Table label="Traces" items={traces} columns={COLUMNS} keyOf={({ id }) => id} />
              )}
              {traces.length === 0 && (
                <Empty
                  title={next ? 'None matches so far' : isSearch ? 'No trace matches' : 'No trace to show'}
                >
                  {isSearch ? 'Look further back, or search for less.' : 'A guarded agent sends its own.'}
                </Empty>
              )}
              {next && (
                <p className="padded">
                  <button onClick={() => change({ after: next }, { isNewPage: true })}>Older traces</button>
                </p>
              )}
            </>
          )}
        </Loaded>
      </Panel>
    </Page>
  );
}

/** Each search is audited, so it is made when the reader asks for it. */
function Search({ onSame }: { onSame: () => void }): ReactNode {
  const { agents, tools } = useSession();
  const [address, change] = useAddress();
  const [, navigate] = useLocation();
  const search = onValues(({ id, since, until, ...rest }) => {
    const next = { ...rest, since: isoOf(since), until: isoOf(until), after: '' };
    if (id) navigate(pagePath`/traces/${id}`);
    else if (Object.entries(next).every(([name, value]) => (address[name] ?? '') === value)) onSame();
    else change(next, { isNewPage: true });
  });
  return (
    <form className="panel padded filters" role="search" onSubmit={search}>
      <Field label="Id, or its start" name="id" />
      <Field label="Agent" name="agent" defaultValue={address.agent} suggestions={agents} />
      <Field label="Tool" name="tool" defaultValue={address.tool} suggestions={tools} />
      <Select
        label="Outcome"
        name="outcome"
        defaultValue={address.outcome}
        options={[
          ['', 'All'],
          ...Object.entries(OUTCOME_LOOKS).map(([value, { label }]) => [value, label] as const),
        ]}
      />
      <Select
        label="Finding"
        name="finding"
        defaultValue={address.finding}
        options={[['', 'All'], ...Object.entries(FINDINGS)]}
      />
      <Field
        label="From"
        name="since"
        type="datetime-local"
        min="1971-01-01T00:00"
        defaultValue={localOf(address.since)}
      />
      <Field
        label="Until"
        name="until"
        type="datetime-local"
        min="1971-01-01T00:00"
        defaultValue={localOf(address.until)}
      />
      <button className="primary">Search</button>
    </form>
  );
}

function timeOf(text = ''): number | undefined {
  return Date.parse(text) || undefined;
}

/** The address holds UTC, so that a link means the same in every zone. */
function isoOf(local: string | undefined): string {
  const at = timeOf(local);
  return at === undefined ? '' : new Date(at).toISOString();
}

function localOf(iso: string | undefined): string | undefined {
  const at = timeOf(iso);
  return at ? new Date(at - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, 16) : undefined;
}
