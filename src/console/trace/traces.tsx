import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import type { TraceSummary } from '../../store/traces.ts';
import { count } from '../../wording.ts';
import { useRead } from '../api/hooks.ts';
import { pagePath } from '../parts/format.ts';
import { Empty, Loaded, Page, Panel } from '../parts/page.tsx';
import { type Column, Filter, Table } from '../parts/rows.tsx';
import { Moment } from '../parts/text.tsx';
import type { PurposeProps } from './purpose.tsx';

const MAX_TRACES = 10_000;

const COLUMNS: Column<TraceSummary>[] = [
  {
    name: 'Trace',
    width: '2fr',
    isWide: true,
    cell: ({ id }) => (
      <Link className="row-link mono" href={pagePath`/traces/${id}`}>
        {id}
      </Link>
    ),
  },
  { name: 'Agent', width: '1fr', cell: ({ agent }) => agent },
  {
    name: 'Size',
    width: '7rem',
    cell: ({ events }) => <span className="muted">{count(events, 'span')}</span>,
  },
  { name: 'Started', width: '8rem', cell: ({ startedAt }) => <Moment at={startedAt} /> },
];

export function Traces({ purpose, notice }: PurposeProps): ReactNode {
  const listing = useRead('GET traces', { query: { limit: MAX_TRACES, purpose } });
  const [filter, setFilter] = useState('');
  const shown = listing.data?.traces.filter(({ id, agent }) =>
    `${id} ${agent}`.toLowerCase().includes(filter),
  );
  return (
    <Page title="Traces" actions={notice}>
      <Panel
        title="Newest"
        note={shown && count(shown.length, 'trace')}
        actions={<Filter label="Filter traces" onChange={setFilter} />}
      >
        <Loaded query={listing} what="traces">
          {({ traces }) => {
            if (shown?.length)
              return <Table label="Traces" items={shown} columns={COLUMNS} keyOf={({ id }) => id} />;
            return traces.length > 0 ? (
              <Empty title="No trace matches">
                Filter by id or agent. An older trace opens at <code>/traces/ID</code>.
              </Empty>
            ) : (
              <Empty title="No trace that you may read">
                A guarded agent sends its own, and <code>firebreak traces import FILE</code> adds others.
              </Empty>
            );
          }}
        </Loaded>
      </Panel>
    </Page>
  );
}
