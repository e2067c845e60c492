import type { ReactNode } from 'react';
import type { Assessment } from '../../server/console/assessment.ts';
import { type Reading, useLive } from '../api/hooks.ts';
import { Age, Loaded } from '../parts/reading.tsx';
import { lookOf, Status } from '../parts/status.tsx';
import { Sentence } from '../parts/text.tsx';

export function Answers({
  id,
  review,
}: {
  id: string;
  review: Reading<{ assessment: Assessment }>;
}): ReactNode {
  const stopped = useLive('GET incidents/:id/answer', { params: { id }, query: { to: 'stopped' } });
  const leaked = useLive('GET incidents/:id/answer', { params: { id }, query: { to: 'leaked' } });
  return (
    <div className="answers">
      <Answer question="Is it stopped?" reading={stopped} />
      <Answer question="What did it do?" reading={{ ...review, data: review.data?.assessment }} />
      <Answer question="What is still leaked?" reading={leaked} />
    </div>
  );
}

function Answer({ question, reading }: { question: string; reading: Reading<Assessment> }): ReactNode {
  return (
    <section className="answer" aria-label={question}>
      <div className="line">
        <h2 className="grow">{question}</h2>
        <Age of={reading} />
      </div>
      <Loaded reading={reading} what="the answer">
        {(assessment) => (
          <>
            <p className="headline" role="status">
              <Status look={lookOf(assessment)} />
            </p>
            <p className="muted">
              <Sentence>{assessment.detail}</Sentence>
            </p>
          </>
        )}
      </Loaded>
    </section>
  );
}
