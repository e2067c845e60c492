import type { ReactNode } from 'react';
import type { StepView } from '../../incidents/views.ts';
import type { PlannedStore } from '../../purges/plan.ts';
import { count } from '../../wording.ts';
import { useRead } from '../api/hooks.ts';
import { Ask } from '../parts/ask.tsx';
import { Loaded } from '../parts/reading.tsx';
import { Sentences } from '../parts/sentences.tsx';

const MAX_NAMES = 1000;

/** Names each record that a purge step would delete. */
export function SeeMatches({ incident, step }: { incident: string; step: StepView }): ReactNode {
  const question = { title: `${step.title}: what would go`, body: <Matches id={incident} step={step.id} /> };
  return (
    <Ask question={question} whyNot={step.notMine}>
      See what would go
    </Ask>
  );
}

function Matches(params: { id: string; step: string }): ReactNode {
  const plan = useRead('GET incidents/:id/steps/:step/matches', { params }, { gcTime: 0 });
  return (
    <Loaded reading={plan} what="each store">
      {({ stores, skipped, unmatched, holds, outOfReach }) => (
        <>
          <Sentences
            label="Warnings"
            of={[
              ...unmatched.map((subject) => `${subject} matches nothing, so it may be mistyped.`),
              ...skipped.map((name) => `${name} cannot be searched.`),
              ...holds.map(({ id, owner }) => `The hold ${id} (${owner}) keeps some of it.`),
            ]}
          />
          {stores.map((store) => (
            <StoreMatches key={store.name} store={store} />
          ))}
          {outOfReach.length > 0 && (
            <div className="muted">
              <h3>Out of reach</h3>
              <Sentences label="Out of reach" of={outOfReach} />
            </div>
          )}
        </>
      )}
    </Loaded>
  );
}

function StoreMatches({ store }: { store: PlannedStore }): ReactNode {
  const { name, found, matches, unsearched, uncovered, detail } = store;
  return (
    <div>
      <h3>
        {name} <span className="muted">{found === null ? 'not counted' : count(found, 'record')}</span>
      </h3>
      <p className="muted">{[detail, ...uncovered].filter(Boolean).join(' ')}</p>
      <ul className="bullets">
        {matches.slice(0, MAX_NAMES).map((match) => (
          <li key={match.name}>
            <code>{match.name}</code> {match.isWhole ? 'goes whole' : 'loses the matching records'}
          </li>
        ))}
        {matches.length > MAX_NAMES && <li>and {count(matches.length - MAX_NAMES, 'other')}</li>}
        {unsearched.slice(0, MAX_NAMES).map((item, index) => (
          <li key={index} className="warn">
            <code>{item.name}</code> is not searched: {item.cause}
          </li>
        ))}
      </ul>
    </div>
  );
}
