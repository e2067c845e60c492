import { type ReactNode, useState } from 'react';
import type { Disposition, Effect } from '../../incidents/effect.ts';
import type { IncidentView } from '../../incidents/views.ts';
import { count, figure } from '../../wording.ts';
import { api } from '../api/client.ts';
import { Ask, type Question } from '../parts/ask.tsx';
import { Choices, optionsOf, picked, Reason } from '../parts/form.tsx';
import { WhyNot } from '../parts/problem.tsx';
import type { Column } from '../parts/rows.tsx';
import { EffectTable } from './effect-table.tsx';
import { Reverse } from './reverse.tsx';

const DISPOSITIONS: Record<Disposition, string> = {
  rightful: 'It should stand.',
  reversed: 'You have undone it yourself.',
  accepted: 'It was wrong, and is taken as a loss.',
  'no-effect': 'It never landed.',
};

/** The selected writes, each with the disposition that it had when it was selected. */
type Chosen = ReadonlyMap<string, Disposition | null>;

interface ReviewingProps {
  incident: IncidentView;
  effects: Effect[];
  onDone: (news: string) => void;
}

export function Reviewing({ incident, effects, onDone }: ReviewingProps): ReactNode {
  const whyNot = incident.mayNotReview;
  const [chosen, choose] = useState<Chosen>(new Map());
  const undecided = effects.filter(({ disposition }) => !disposition);
  const groups: [string, Effect[]][] = [
    ['Repeats', undecided.filter(({ repeats }) => repeats)],
    ['Unknown', undecided.filter(({ outcome }) => outcome === 'unknown')],
    ['All to review', undecided],
  ];
  function toggle({ id, disposition }: Effect): void {
    const next = new Map(chosen);
    if (!next.delete(id)) next.set(id, disposition);
    choose(next);
  }
  const box: Column<Effect> = {
    name: 'Selected',
    width: '1rem',
    head: <span className="unseen">Selected</span>,
    cell: (effect) => (
      <input
        type="checkbox"
        aria-label={`Select ${effect.tool} ${effect.id}`}
        disabled={whyNot !== null}
        checked={chosen.has(effect.id)}
        onChange={() => toggle(effect)}
      />
    ),
  };
  function finish(news: string): void {
    choose(new Map());
    onDone(news);
  }
  // Writes are named by id, so one that arrives while the dialog is open is not decided unseen.
  const dispose: Question = {
    title: `Decide ${count(chosen.size, 'write')}`,
    confirm: 'Record',
    body: (
      <>
        <Choices legend="Disposition" name="disposition" options={optionsOf(DISPOSITIONS)} />
        <Reason />
      </>
    ),
    async send({ disposition, reason = '' }) {
      const { disposed, passedOver } = await api('POST incidents/:id/dispositions', {
        params: { id: incident.id },
        body: {
          disposition: picked(DISPOSITIONS, disposition),
          reason,
          ids: [...chosen.keys()],
          expected: Object.fromEntries(chosen),
        },
      });
      const left = `${count(passedOver.length, 'was', 'were')} passed over, having been decided since you selected.`;
      finish(`Recorded for ${count(disposed, 'write')}. ${passedOver.length > 0 ? left : ''}`);
    },
  };
  return (
    <>
      <div className="line toolbar">
        <span className="muted">Select</span>
        {groups.map(
          ([name, group]) =>
            group.length > 0 && (
              <button
                key={name}
                disabled={whyNot !== null}
                onClick={() => choose(new Map(group.map(({ id }) => [id, null])))}
              >
                {name} <span className="muted figure">{figure(group.length)}</span>
              </button>
            ),
        )}
        {chosen.size > 0 && <button onClick={() => choose(new Map())}>None</button>}
        <span className="muted grow">
          {undecided.length === 0 && chosen.size === 0 && 'a write to decide it anew.'}
        </span>
        {(chosen.size > 0 || effects.some(({ repeats, basis }) => repeats && basis !== 'proven')) && (
          <Reverse incident={incident} ids={[...chosen.keys()]} onDone={finish} />
        )}
        {chosen.size > 0 && (
          <Ask className="primary" question={dispose}>
            {dispose.title}
          </Ask>
        )}
        <WhyNot reasons={[whyNot, incident.mayNotReverse]} />
      </div>
      <EffectTable effects={effects} before={[box]} />
    </>
  );
}
