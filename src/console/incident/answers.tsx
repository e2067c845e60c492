import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Review } from '../../incidents/effects.ts';
import type { IncidentView } from '../../incidents/views.ts';
import type { Receipt } from '../../purges/receipt.ts';
import { useAgents } from '../api/hooks.ts';
import { Loaded } from '../parts/page.tsx';
import { Status } from '../parts/status.tsx';
import { Sentence } from '../parts/text.tsx';
import { type Finding, isItStopped, whatDidItDo, whatIsLeaked } from './findings.ts';

interface AnswersProps {
  incident: IncidentView;
  review: UseQueryResult<Review>;
  receipts: UseQueryResult<{ receipts: Receipt[] }>;
}

export function Answers({ incident, review, receipts }: AnswersProps): ReactNode {
  return (
    <div className="answers">
      <Answer
        question="Is it stopped?"
        query={useAgents()}
        find={({ agents }) => isItStopped(incident, agents)}
      />
      <Answer question="What did it do?" query={review} find={(found) => whatDidItDo(incident, found)} />
      <Answer
        question="What is still leaked?"
        query={receipts}
        find={(found) => whatIsLeaked(incident, found.receipts)}
      />
    </div>
  );
}

interface AnswerProps<Data> {
  question: string;
  query: UseQueryResult<Data>;
  find: (data: Data) => Finding;
}

function Answer<Data>({ question, query, find }: AnswerProps<Data>): ReactNode {
  return (
    <section className="answer" aria-label={question}>
      <h2>{question}</h2>
      <Loaded query={query} what="the answer">
        {(data) => {
          const { look, detail } = find(data);
          return (
            <>
              <p className="headline" role="status">
                <Status look={look} />
              </p>
              <p className="muted">
                <Sentence>{detail}</Sentence>
              </p>
            </>
          );
        }}
      </Loaded>
    </section>
  );
}
