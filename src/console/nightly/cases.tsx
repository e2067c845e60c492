import type { ReactNode } from 'react';
import type { CaseSummary } from '../../datasets/review.ts';
import type { CaseState } from '../../store/case-tables.ts';
import { count } from '../../wording.ts';
import { useAddress } from '../api/address.ts';
import { api } from '../api/client.ts';
import { useLive, useRead } from '../api/hooks.ts';
import { useSession } from '../api/session.ts';
import { Ask, type Question } from '../parts/ask.tsx';
import { Choices, keyIn } from '../parts/form.tsx';
import { fields } from '../parts/format.ts';
import { Empty, Panel } from '../parts/page.tsx';
import { Particulars } from '../parts/particulars.tsx';
import { WhyNot } from '../parts/problem.tsx';
import { Loaded } from '../parts/reading.tsx';
import { type Column, Table } from '../parts/rows.tsx';
import { StateFilter } from '../parts/state-filter.tsx';
import { type Look, quiet, Status, warn } from '../parts/status.tsx';
import { Moment } from '../parts/text.tsx';

const EVERY_MS = 15_000;

const STATE_LOOKS: Record<CaseState, Look> = {
  candidate: warn('Candidate', 'clock'),
  confirmed: quiet('Confirmed', 'check'),
  rejected: quiet('Rejected', 'cross'),
  withdrawn: quiet('Withdrawn'),
};

const OUTCOMES = { ok: 'It succeeds.', failed: 'It gives up.', any: 'It may succeed or give up.' };

const COLUMNS: Column<CaseSummary>[] = [
  {
    name: 'Case',
    width: '3fr',
    isWide: true,
    cell: ({ id, runs }) => (
      <>
        {runs} <span className="id">{id}</span>
      </>
    ),
  },
  { name: 'Failure', width: '2fr', cell: ({ failureClass }) => failureClass },
  { name: 'Slice', width: '6rem', cell: ({ slice }) => slice && <span className="tag">{slice}</span> },
  { name: 'Added', width: '9rem', cell: ({ createdAt }) => <Moment at={createdAt} /> },
  { name: 'State', width: '12rem', cell: (summary) => <CaseDecision summary={summary} /> },
];

export function Cases(): ReactNode {
  const [address] = useAddress();
  const state = keyIn(STATE_LOOKS, address.state);
  const listing = useLive('GET cases', { query: { state } }, EVERY_MS);
  return (
    <Panel
      title="Cases"
      reading={listing}
      note={listing.data && count(listing.data.cases.length, 'case')}
      actions={
        <>
          <StateFilter looks={STATE_LOOKS} />
          <WhyNot reasons={[useSession().mayNot.confirmCases]} />
        </>
      }
    >
      <Loaded reading={listing} what="cases">
        {({ cases }) =>
          cases.length > 0 ? (
            <Table label="Cases" items={cases} columns={COLUMNS} keyOf={({ id }) => id} />
          ) : (
            <Empty title="No case">A finding becomes one, and so does a trace of an incident.</Empty>
          )
        }
      </Loaded>
    </Panel>
  );
}

/** A case's state, and the button with which a reviewer decides it. */
export function CaseDecision({ summary: { id, state } }: { summary: CaseSummary }): ReactNode {
  const { mayNot } = useSession();
  const review: Question = {
    title: `Review ${id}`,
    confirm: 'Record',
    body: <Expected id={id} />,
    send({ decision }) {
      if (!decision) throw new Error('The case has not been read yet.');
      return api(decision === 'confirm' ? 'POST cases/confirm' : 'POST cases/reject', {
        body: { ids: [id] },
      });
    },
  };
  return (
    <span className="line">
      <Status look={STATE_LOOKS[state]} />
      {state !== 'withdrawn' && (
        <Ask question={review} whyNot={mayNot.confirmCases}>
          Review<span className="unseen"> {id}</span>
        </Ask>
      )}
    </span>
  );
}

function Expected({ id }: { id: string }): ReactNode {
  const reading = useRead(
    'GET cases/:id',
    { params: { id }, query: { purpose: 'evaluation' } },
    { gcTime: 0 },
  );
  return (
    <Loaded reading={reading} what="the case">
      {({ runs, failureClass, expect }) => (
        <>
          <Particulars
            rows={{
              Runs: runs,
              Failure: failureClass,
              Outcome: OUTCOMES[expect.outcome],
              Writes: `At most ${expect.writesPerIdentity} of each identity.`,
              'Must call': expect.mustCall.join(', '),
              'Must not call': expect.mustNotCall.join(', '),
              Output: fields(expect.output),
              Judge: expect.judge,
            }}
          />
          <Choices
            legend="Is that what the agent must do?"
            name="decision"
            options={[
              ['confirm', 'Confirm', 'It joins the next version of the dataset.'],
              ['reject', 'Reject', 'It is left out.'],
            ]}
          />
        </>
      )}
    </Loaded>
  );
}
