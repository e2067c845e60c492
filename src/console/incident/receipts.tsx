import type { ReactNode } from 'react';
import type { IncidentView } from '../../incidents/views.ts';
import type { Receipt } from '../../purges/receipt.ts';
import { api } from '../api/client.ts';
import { LIVE_MS, useRead } from '../api/hooks.ts';
import { Ask, type Question } from '../parts/ask.tsx';
import { Reason } from '../parts/form.tsx';
import { Empty, Panel } from '../parts/page.tsx';
import { Loaded } from '../parts/reading.tsx';
import { WhyNot } from '../parts/problem.tsx';
import { bad, busy, good, type Look, quiet, Status, warn } from '../parts/status.tsx';
import { Moment, Sentence, Ticking } from '../parts/text.tsx';

type Store = Receipt['stores'][number];

const STORE_LOOKS: Record<Store['state'], Look> = {
  gone: good('Gone'),
  'nothing-matched': quiet('Nothing matched'),
  partial: warn('Partial', 'tilde'),
  pending: busy('Pending', 'clock'),
  held: warn('Held', 'pause'),
  'awaiting-expiry': warn('Awaiting expiry', 'clock'),
  unreachable: bad('Unreachable'),
};

export function Receipts({ incident }: { incident: IncidentView }): ReactNode {
  const purges = incident.steps.filter(({ part }) => part.purges);
  const receipts = useRead(
    'GET incidents/:id/receipts',
    { params: { id: incident.id } },
    { everyMs: 2 * LIVE_MS, follows: incident.timeline.length, enabled: purges.length > 0 },
  );
  return purges.map((step) => (
    <Panel key={step.id} title="Purge receipt" note={purges.length > 1 && step.title} reading={receipts}>
      <Loaded reading={receipts} what="the receipt">
        {(answer) => {
          const receipt = answer.receipts.findLast((candidate) => candidate.step === step.id);
          if (!receipt)
            return <Empty title="No receipt">Each store is listed here once “{step.title}” has run.</Empty>;
          const whyNot = incident.state === 'open' ? step.notMine : 'The incident has ended.';
          return (
            <>
              <LastRead receipt={receipt} />
              <ul className="divided">
                {receipt.stores.map((store) => (
                  <StoreLine key={store.name} receipt={receipt.id} store={store} whyNot={whyNot} />
                ))}
              </ul>
              {receipt.outOfReach.length > 0 && (
                <footer className="muted">
                  <h3>Out of reach</h3>
                  <ul className="bullets">
                    {receipt.outOfReach.map((what) => (
                      <li key={what}>{what}</li>
                    ))}
                  </ul>
                </footer>
              )}
            </>
          );
        }}
      </Loaded>
    </Panel>
  ));
}

function LastRead({ receipt: { window, readAt, isSuperseded } }: { receipt: Receipt }): ReactNode {
  return (
    <div className="toolbar facts muted">
      {window && (
        <span>
          From <Moment at={window.since} /> until <Moment at={window.until} />
        </span>
      )}
      {readAt !== null && (
        <span>
          Stores searched <Ticking since={readAt} /> ago
        </span>
      )}
      {isSuperseded && <span className="warn">For earlier inputs. The step is planned anew.</span>}
    </div>
  );
}

function StoreLine({
  receipt,
  store,
  whyNot,
}: {
  receipt: string;
  store: Store;
  whyNot: string | null;
}): ReactNode {
  const { name, state, found, left, outside, unsearched, detail, acceptedBy, needsAcceptance } = store;
  const accept: Question = {
    title: `Accept ${name} as it is?`,
    confirm: 'Accept',
    body: (
      <>
        <p>The incident can then close with this store not shown to be purged, under your name.</p>
        <Reason />
      </>
    ),
    send: ({ reason = '' }) =>
      api('POST purges/:id/stores/:name/accept', { params: { id: receipt, name }, body: { reason } }),
  };
  return (
    <li className="line" aria-label={name}>
      <div className="grow">
        <strong>{name}</strong>
        <div className="facts muted">
          {found !== null && <span>{found} found</span>}
          {left !== null && <span>{left} left</span>}
          {outside !== null && outside > 0 && <span>{outside} outside that time</span>}
          {detail && (
            <span>
              <Sentence>{detail}</Sentence>
            </span>
          )}
          {acceptedBy && <span>Accepted by {acceptedBy}</span>}
          {needsAcceptance && <span className="warn">Needs accepting</span>}
        </div>
        {unsearched.length > 0 && (
          <ul className="bullets muted" aria-label={`Not searched in ${name}`}>
            {unsearched.map((item, index) => (
              // Two names may be alike once the subject is taken out of them.
              <li key={index}>
                <code>{item.name}</code>: {item.cause}
              </li>
            ))}
          </ul>
        )}
      </div>
      {needsAcceptance && (
        <Ask question={accept} whyNot={whyNot}>
          Accept
        </Ask>
      )}
      <Status look={STORE_LOOKS[state]} />
      {needsAcceptance && <WhyNot reasons={[whyNot]} />}
    </li>
  );
}
