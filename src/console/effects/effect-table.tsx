import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Effect } from '../../incidents/effect.ts';
import type { ReversalState } from '../../store/review-tables.ts';
import { fields, pagePath, words } from '../parts/format.ts';
import { type Column, Table } from '../parts/rows.tsx';
import { bad, busy, good, type Look, quiet, Status, warn } from '../parts/status.tsx';
import { Moment } from '../parts/text.tsx';
import { REPEAT_LOOKS } from '../trace/looks.ts';

const OUTCOME_LOOKS: Record<Effect['outcome'], Look> = {
  ok: quiet('Succeeded', 'check'),
  unknown: warn('Unknown', 'question'),
  failed: quiet('Failed', 'cross'),
};

const RECORD_LOOKS: Record<NonNullable<Effect['record']>, Look> = {
  found: quiet('In the records', 'check'),
  absent: quiet('Not in the records'),
  unseen: bad('Unseen by the guard', 'warning'),
};

/** One that is proven, or has nothing to prove it by, shows as the write's disposition. */
const REVERSAL_LOOKS: Partial<Record<ReversalState, Look>> = {
  queued: busy('Reversal queued'),
  sent: busy('Reversal sent'),
  refuted: bad('Not reversed'),
  failed: bad('Reversal failed'),
  unknown: warn('Reversal unknown', 'question'),
};

const COLUMNS: Column<Effect>[] = [
  {
    name: 'Write',
    width: '1fr',
    isWide: true,
    cell: ({ tool, trace, args, hasGap, isChecked, record, reversal }) => {
      const reversing = reversal && REVERSAL_LOOKS[reversal.state];
      return (
        <>
          {trace ? <Link href={pagePath`/traces/${trace}`}>{tool}</Link> : tool}{' '}
          <span className="id">{fields(args)}</span>
          <small className="facts">
            {hasGap && <Status look={warn('Gap in its trace')} />}
            {!isChecked && <Status look={warn('Not checked for repeats')} />}
            {record && <Status look={RECORD_LOOKS[record]} />}
            {reversing && (
              <Status look={{ ...reversing, label: `${reversing.label}. ${reversal.detail ?? ''}` }} />
            )}
          </small>
        </>
      );
    },
  },
  {
    name: 'Outcome',
    width: '6.5rem',
    cell: ({ repeat, outcome }) => (
      <>
        {repeat && <Status look={REPEAT_LOOKS[repeat]} />}{' '}
        {!(repeat && outcome === 'ok') && <Status look={OUTCOME_LOOKS[outcome]} />}
      </>
    ),
  },
  { name: 'Disposition', width: '8.5rem', cell: (effect) => <Decided effect={effect} /> },
  { name: 'Sent', width: '4.5rem', cell: ({ at }) => <Moment at={at} /> },
];

export function EffectTable({
  effects,
  before = [],
}: {
  effects: Effect[];
  before?: Column<Effect>[];
}): ReactNode {
  return <Table label="Writes" items={effects} columns={[...before, ...COLUMNS]} keyOf={({ id }) => id} />;
}

/** Only what was read at the service is green. */
function Decided({ effect: { disposition, basis, decidedBy } }: { effect: Effect }): ReactNode {
  if (!disposition || !basis) return <Status look={warn('To review', 'clock')} />;
  const label = words(disposition);
  const look = { proven: good(label), stated: quiet(label, 'check'), unverified: warn(label, 'tilde') }[
    basis
  ];
  return (
    <>
      <Status look={look} />{' '}
      <small className="facts">{basis === 'stated' ? `stated by ${decidedBy}` : basis}</small>
    </>
  );
}
