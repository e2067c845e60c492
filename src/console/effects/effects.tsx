import { type ReactNode, useState } from 'react';
import type { Review } from '../../incidents/effects.ts';
import type { IncidentView } from '../../incidents/views.ts';
import { count } from '../../wording.ts';
import { api } from '../api/client.ts';
import type { Reading } from '../api/hooks.ts';
import { useSession } from '../api/session.ts';
import { Download } from '../incident/download.tsx';
import { Ask, type Question } from '../parts/ask.tsx';
import { HoursField, hoursInMs } from '../parts/form.tsx';
import { moment } from '../parts/format.ts';
import { Empty, Panel } from '../parts/page.tsx';
import { Loaded } from '../parts/reading.tsx';
import { Status, warn } from '../parts/status.tsx';
import { Moment } from '../parts/text.tsx';
import { EffectTable } from './effect-table.tsx';
import { Reconcile } from './reconcile.tsx';
import { Reviewing } from './reviewing.tsx';

export function Effects({
  incident,
  review,
}: {
  incident: IncidentView;
  review: Reading<Review>;
}): ReactNode {
  const { mayNot } = useSession();
  const { id, state, windowStart, windowEnd } = incident;
  const [news, tell] = useState('');
  const widen: Question = {
    title: 'Widen the window',
    confirm: 'Widen',
    body: <HoursField name="hours" label="Hours back from now" hint="A window never narrows." required />,
    send: ({ hours = '' }) =>
      api('POST incidents/:id/window', { params: { id }, body: { sinceMs: hoursInMs(hours) } }),
  };
  const csv = async (): Promise<Record<string, string>> => ({
    [`${id}-effects.csv`]: (await api('GET incidents/:id/effects/revealed', { params: { id } })).csv,
  });
  return (
    <Panel
      title="Effects"
      id="effects"
      reading={review}
      note={
        <>
          <Moment at={windowStart} /> to {windowEnd === null ? 'now' : <Moment at={windowEnd} />}
        </>
      }
      actions={
        <span className="line">
          {state === 'open' && (
            <>
              <Ask question={widen} whyNot={mayNot.act}>
                Widen
              </Ask>
              <Reconcile incident={id} onDone={tell} />
            </>
          )}
          <Download files={csv} whyNot={mayNot.act}>
            CSV
          </Download>
        </span>
      }
    >
      <p className="news" role="status">
        {news}
      </p>
      <Loaded reading={review} what="effects">
        {({ effects, complete, missing, reconciled }) => (
          <>
            <Missing sentences={missing} />
            {reconciled.map(({ tool, records, at }) => (
              <p key={tool} className="toolbar muted">
                Set against {count(records, 'record')} of {tool} at {moment(at)}.
              </p>
            ))}
            {effects.length === 0 && (
              <Empty title={complete ? 'No write in the window' : 'No write is known'}>
                {state === 'open' && 'If the trouble began earlier, widen the window.'}
              </Empty>
            )}
            {effects.length > 0 &&
              (state === 'open' ? (
                <Reviewing incident={incident} effects={effects} onDone={tell} />
              ) : (
                <EffectTable effects={effects} />
              ))}
          </>
        )}
      </Loaded>
    </Panel>
  );
}

/** Why a list may lack something. */
export function Missing({ sentences }: { sentences: string[] }): ReactNode {
  return (
    sentences.length > 0 && (
      <ul className="padded findings" tabIndex={0} aria-label="What may be missing">
        {sentences.map((sentence, index) => (
          <li key={index}>
            <Status look={warn(sentence)} />
          </li>
        ))}
      </ul>
    )
  );
}
