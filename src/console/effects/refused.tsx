import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { RefusedWork } from '../../incidents/refused.ts';
import { describeSum } from '../../incidents/reversing/words.ts';
import type { IncidentView } from '../../incidents/views.ts';
import { count } from '../../wording.ts';
import { api } from '../api/client.ts';
import { useRead } from '../api/hooks.ts';
import { useSession } from '../api/session.ts';
import { Download } from '../incident/download.tsx';
import { fields, pagePath, words } from '../parts/format.ts';
import { Empty, Panel } from '../parts/page.tsx';
import { Loaded } from '../parts/reading.tsx';
import { type Column, Table } from '../parts/rows.tsx';
import { Status, warn } from '../parts/status.tsx';
import { Moment } from '../parts/text.tsx';

import { Missing } from './effects.tsx';
import { useAuditedPace } from './pace.ts';

const COLUMNS: Column<RefusedWork>[] = [
  {
    name: 'Work',
    width: '1fr',
    isWide: true,
    cell: ({ tool, trace, args, input, mayBeDone }) => (
      <>
        <Link href={pagePath`/traces/${trace}`}>{tool ?? 'A whole run'}</Link>{' '}
        <span className="id">{fields(tool ? args : input)}</span>{' '}
        {mayBeDone && <Status look={warn('Another try may have landed', 'question')} />}
      </>
    ),
  },
  { name: 'Stopped by', width: '6.5rem', cell: ({ refused }) => words(refused) },
  { name: 'Tries', width: '4.5rem', cell: ({ tries }) => count(tries, 'try', 'tries') },
  { name: 'First', width: '4.5rem', cell: ({ at }) => <Moment at={at} /> },
];

/** The work that was turned away, and that someone may now have to do. */
export function Refused({ incident }: { incident: IncidentView }): ReactNode {
  const { id } = incident;
  const reading = useRead('GET incidents/:id/refused', { params: { id } }, useAuditedPace(incident));
  const csv = async (): Promise<Record<string, string>> => ({
    [`${id}-refused.csv`]: (await api('GET incidents/:id/refused/revealed', { params: { id } })).csv,
  });
  return (
    <Panel
      title="Refused writes"
      reading={reading}
      note="Not done since"
      actions={
        <Download files={csv} whyNot={useSession().mayNot.act}>
          CSV
        </Download>
      }
    >
      <Loaded reading={reading} what="refused writes">
        {({ effects, missing, complete, amounts }) => (
          <>
            <Missing sentences={missing} />
            {amounts.map(({ tool, writes, sums }) => (
              <p key={tool} className="toolbar">
                {[`${count(writes, 'write')} to ${tool}`, ...sums.map(describeSum)].join(', ')}.
              </p>
            ))}
            {effects.length > 0 ? (
              <Table label="Refused" items={effects} columns={COLUMNS} keyOf={(work) => work.id} />
            ) : (
              <Empty title={complete ? 'None' : 'None is known'}>
                A write that a halt or a limit stops is listed here until it succeeds.
              </Empty>
            )}
          </>
        )}
      </Loaded>
    </Panel>
  );
}
