import type { ReactNode } from 'react';
import type { Assessment } from '../../server/console/assessment.ts';
import type { Room } from '../../server/console/room.ts';
import type { Reading } from '../api/hooks.ts';
import { Age, Loaded } from '../parts/reading.tsx';
import { lookOf, Status } from '../parts/status.tsx';
import { Sentence } from '../parts/text.tsx';

interface AnswersProps {
  room: Reading<Room>;
  review: Reading<{ assessment: Assessment }>;
}

export function Answers({ room, review }: AnswersProps): ReactNode {
  // The page itself says so when this read fails.
  const answerTo = (question: 'stopped' | 'leaked'): Reading<Assessment> => ({
    ...room,
    error: null,
    data: room.data?.[question],
  });
  return (
    <div className="answers">
      <Answer question="Is it stopped?" reading={answerTo('stopped')} />
      <Answer question="What did it do?" reading={{ ...review, data: review.data?.assessment }} />
      <Answer question="What is still leaked?" reading={answerTo('leaked')} />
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
