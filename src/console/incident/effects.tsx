import { useMutation, type UseQueryResult } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import type { Disposition, Effect, Review } from '../../incidents/effects.ts';
import type { IncidentView } from '../../incidents/views.ts';
import { UNIT_MS } from '../../time.ts';
import { count } from '../../wording.ts';
import { api } from '../api/client.ts';
import { useSession } from '../api/session.ts';
import { Ask, type Question } from '../parts/ask.tsx';
import { Choices, Field, picked, Reason } from '../parts/form.tsx';
import { fields, pagePath, words } from '../parts/format.ts';
import { Empty, Loaded, Panel, Problem } from '../parts/page.tsx';
import { type Column, Table } from '../parts/rows.tsx';
import { good, type Look, quiet, Status, warn } from '../parts/status.tsx';
import { Moment } from '../parts/text.tsx';
import { REPEAT_LOOKS } from '../trace/repeats.ts';
import { download } from './download.ts';

const DISPOSITIONS: Record<Disposition, string> = {
  rightful: 'It should stand.',
  reversed: 'It has been undone.',
  accepted: 'It was wrong, and is taken as a loss.',
  'no-effect': 'It never landed.',
};

const OUTCOME_LOOKS: Record<Effect['outcome'], Look> = {
  ok: quiet('Succeeded', 'check'),
  unknown: warn('Unknown', 'question'),
  failed: quiet('Failed', 'cross'),
};

const COLUMNS: Column<Effect>[] = [
  {
    name: 'Write',
    width: '1fr',
    isWide: true,
    cell: ({ tool, trace, args, hasGap, isChecked }) => (
      <>
        <Link href={pagePath`/traces/${trace}`}>{tool}</Link>{' '}
        {hasGap && <Status look={warn('Gap in its trace')} />}{' '}
        {!isChecked && <Status look={warn('Not checked for repeats')} />}{' '}
        <span className="id">{fields(args)}</span>
      </>
    ),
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
  {
    name: 'Disposition',
    width: '6rem',
    cell: ({ disposition, decidedBy }) => (
      <span title={decidedBy ? `By ${decidedBy}` : undefined}>
        <Status look={disposition ? good(words(disposition)) : warn('To review', 'clock')} />
      </span>
    ),
  },
  { name: 'Sent', width: '4.5rem', cell: ({ at }) => <Moment at={at} /> },
];

export function Effects({
  incident,
  review,
}: {
  incident: IncidentView;
  review: UseQueryResult<Review>;
}): ReactNode {
  const { mayAct } = useSession();
  const { id, windowStart, windowEnd } = incident;
  const mayDecide = mayAct && incident.state === 'open';
  const csv = useMutation({
    mutationFn: () => api('GET incidents/:id/effects/revealed', { params: { id } }),
    onSuccess: (answer) => download(`${id}-effects.csv`, answer.csv),
  });
  const widen: Question = {
    title: 'Widen the window',
    confirm: 'Widen',
    body: (
      <Field
        name="hours"
        label="Hours back from now"
        hint="A window never narrows."
        type="number"
        min={0}
        step="any"
        required
      />
    ),
    send: ({ hours }) =>
      api('POST incidents/:id/window', {
        params: { id },
        body: { sinceMs: Math.round(Number(hours) * UNIT_MS.h) },
      }),
  };
  return (
    <Panel
      title="Effects"
      id="effects"
      note={
        <>
          <Moment at={windowStart} /> to {windowEnd === null ? 'now' : <Moment at={windowEnd} />}
        </>
      }
      actions={
        <span className="line">
          {mayDecide && <Ask question={widen}>Widen</Ask>}
          {mayAct && <button onClick={() => csv.mutate()}>CSV</button>}
        </span>
      }
    >
      <Problem error={csv.error} />
      {review.data?.complete === false && (
        <ul className="padded findings" tabIndex={0} aria-label="What may be missing">
          {review.data.missing.map((sentence) => (
            <li key={sentence}>
              <Status look={warn(sentence)} />
            </li>
          ))}
        </ul>
      )}
      <Loaded query={review} what="effects">
        {({ effects, complete }) => {
          if (effects.length === 0)
            return (
              <Empty title={complete ? 'No write in the window' : 'No write is known'}>
                If the trouble began earlier, widen the window.
              </Empty>
            );
          return mayDecide ? (
            <Reviewing incident={id} effects={effects} />
          ) : (
            <EffectTable effects={effects} />
          );
        }}
      </Loaded>
    </Panel>
  );
}

function EffectTable({ effects, before = [] }: { effects: Effect[]; before?: Column<Effect>[] }): ReactNode {
  return <Table label="Writes" items={effects} columns={[...before, ...COLUMNS]} keyOf={({ id }) => id} />;
}

function Reviewing({ incident, effects }: { incident: string; effects: Effect[] }): ReactNode {
  const [chosen, choose] = useState<ReadonlySet<string>>(new Set());
  const undecided = effects.filter(({ disposition }) => !disposition);
  const groups: [string, Effect[]][] = [
    ['Repeats', undecided.filter(({ repeats }) => repeats)],
    ['Unknown', undecided.filter(({ outcome }) => outcome === 'unknown')],
    ['All to review', undecided],
  ];
  const box: Column<Effect> = {
    name: 'Selected',
    width: '1rem',
    head: <span className="unseen">Selected</span>,
    cell: ({ id, tool }) => (
      <input
        type="checkbox"
        aria-label={`Select ${tool} ${id}`}
        checked={chosen.has(id)}
        onChange={() =>
          choose(new Set(chosen.has(id) ? [...chosen].filter((other) => other !== id) : [...chosen, id]))
        }
      />
    ),
  };
  // Writes are named by id, so one that arrives while the dialog is open is not decided unseen.
  const dispose: Question = {
    title: `Decide ${count(chosen.size, 'write')}`,
    confirm: 'Record',
    body: (
      <>
        <Choices
          legend="Disposition"
          name="disposition"
          options={Object.entries(DISPOSITIONS).map(([value, meaning]) => [value, words(value), meaning])}
        />
        <Reason />
      </>
    ),
    async send({ disposition, reason = '' }) {
      await api('POST incidents/:id/dispositions', {
        params: { id: incident },
        body: { disposition: picked(DISPOSITIONS, disposition), reason, ids: [...chosen] },
      });
      choose(new Set());
    },
  };
  return (
    <>
      <div className="line toolbar">
        <span className="muted">Select</span>
        {groups.map(
          ([name, group]) =>
            group.length > 0 && (
              <button key={name} onClick={() => choose(new Set(group.map(({ id }) => id)))}>
                {name} <span className="muted figure">{group.length.toLocaleString('en-US')}</span>
              </button>
            ),
        )}
        {chosen.size > 0 && <button onClick={() => choose(new Set())}>None</button>}
        <span className="muted grow">
          {undecided.length === 0 && chosen.size === 0 && 'a write to decide it anew.'}
        </span>
        {chosen.size > 0 && (
          <Ask className="primary" question={dispose}>
            {dispose.title}
          </Ask>
        )}
      </div>
      <EffectTable effects={effects} before={[box]} />
    </>
  );
}
