import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { describeScope } from '../../policy/describe-scope.ts';
import type { AgentCard, CardHalt } from '../../server/console/agent-card.ts';
import { count } from '../../wording.ts';
import { api } from '../api/client.ts';
import { useLive } from '../api/hooks.ts';
import { useSession } from '../api/session.ts';
import { Ask, type Question } from '../parts/ask.tsx';
import { pagePath } from '../parts/format.ts';
import { WhyNot } from '../parts/problem.tsx';
import { Age, Loaded } from '../parts/reading.tsx';
import { lookOf, Status } from '../parts/status.tsx';
import { Sentence, Ticking } from '../parts/text.tsx';
import { Activity } from './activity.tsx';
import { Unsettled } from './claims.tsx';
import { HaltButton } from './halt.tsx';
import { Replicas } from './replicas.tsx';

/** Each agent is read by itself, and can be halted before it has been. */
export function Agent({ name }: { name: string }): ReactNode {
  const card = useLive('GET agents/:name/card', { params: { name } });
  return (
    <li className="agent" aria-label={name}>
      <div className="line">
        <h3 className="grow" tabIndex={-1}>
          {name}
        </h3>
        {card.data?.reading?.isFresh && <Age of={card} />}
        <HaltButton agent={name} />
      </div>
      <Loaded reading={card} what={name}>
        {(standing) => <Standing card={standing} />}
      </Loaded>
      <Activity agent={name} />
    </li>
  );
}

function Standing({ card: { name, assessment, halts, releasing, reading } }: { card: AgentCard }): ReactNode {
  const live = reading?.status.replicas.filter(({ isLive }) => isLive).length;
  return (
    <>
      <div className="line">
        <Status pill look={lookOf(assessment)} />
        {reading?.isFresh ? (
          <span className="muted">
            {live} of {count(reading.status.expectedReplicas, 'replica')} live
          </span>
        ) : (
          <span className="warn">
            A connector is slow to answer.{' '}
            {reading && (
              <>
                Its replicas were last read <Ticking since={reading.at} /> ago.
              </>
            )}
          </span>
        )}
      </div>
      {halts.map((halt) => (
        <Held key={halt.epoch} agent={name} halt={halt} />
      ))}
      {releasing.map(({ holder, since, failure }) => (
        <p key={holder} className="held">
          {holder} let go <Ticking since={since} /> ago, and a switch still holds {name}.{' '}
          {failure && (
            <span className="muted">
              <Sentence>{failure}</Sentence> Firebreak keeps trying.
            </span>
          )}
        </p>
      ))}
      {reading && (
        <div className={`reading ${reading.isFresh ? '' : 'is-old'}`}>
          <Unsettled agent={name} writes={reading.status.unsettledClaims} />
          <Replicas agent={reading.status} />
        </div>
      )}
    </>
  );
}

function Held({ agent, halt }: { agent: string; halt: CardHalt }): ReactNode {
  const { holder, scope, placedAt, proof, isIncident, mayNotRelease } = halt;
  const { mayNot } = useSession();
  const release: Question = {
    title: `Release the halt of ${holder}?`,
    confirm: 'Release',
    body: (
      <p>
        This lets go of {describeScope(scope)} of {agent} at once, unless another halt holds it.
      </p>
    ),
    send: () => api('POST agents/:name/resume', { params: { name: agent }, body: { holder, scope } }),
  };
  return (
    <div className="line held">
      <p className="grow">
        {isIncident ? <Link href={pagePath`/incidents/${holder}`}>{holder}</Link> : holder} halted{' '}
        {describeScope(scope)} <Ticking since={placedAt} /> ago.{' '}
        <span className="muted">
          <Sentence>{proof?.detail ?? ''}</Sentence>
        </span>
      </p>
      <Ask question={release} whyNot={mayNotRelease}>
        Release
      </Ask>
      {/* The panel says once what the reader's role lacks. */}
      <WhyNot reasons={mayNot.halt ? [] : [mayNotRelease]} />
    </div>
  );
}
