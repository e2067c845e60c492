import { type ReactNode, useState } from 'react';
import type { Standing } from '../../halts/standing.ts';
import type { AgentStatus } from '../../halts/status.ts';
import { count } from '../../wording.ts';
import { api } from '../api/client.ts';
import { useSession } from '../api/session.ts';
import { Ask, type Question } from '../parts/ask.tsx';
import { Reason } from '../parts/form.tsx';
import { bad, busy, good, type Look, quiet, Status, warn } from '../parts/status.tsx';

const MAX_REPLICAS_SHOWN = 12;

const STANDING_LOOKS: Record<Standing, Look> = {
  acknowledged: good('Acknowledged'),
  'started-halted': good('Started halted'),
  lapsed: quiet('Lease lapsed'),
  gone: quiet('Ended'),
  'stated-gone': quiet('Stated gone'),
  awaited: busy('Not yet acknowledged'),
  'not-enforcing': bad('Only observing', 'warning'),
  'out-of-reach': bad('Out of reach', 'question'),
};

export function Replicas({ agent }: { agent: AgentStatus }): ReactNode {
  const [showsAll, setShowsAll] = useState(false);
  const liveFirst = agent.replicas.toSorted((a, b) => Number(b.isLive) - Number(a.isLive));
  const replicas = showsAll ? liveFirst : liveFirst.slice(0, MAX_REPLICAS_SHOWN);
  return (
    <>
      {replicas.length > 0 && (
        <ul className="replicas" aria-label={`Replicas of ${agent.name}`}>
          {replicas.map((replica) => (
            <Replica key={replica.name} agent={agent.name} replica={replica} />
          ))}
        </ul>
      )}
      {replicas.length < agent.replicas.length && (
        <button onClick={() => setShowsAll(true)}>Show all {agent.replicas.length} replicas</button>
      )}
    </>
  );
}

function Replica({ agent, replica }: { agent: string; replica: AgentStatus['replicas'][number] }): ReactNode {
  const { mayNot } = useSession();
  const { name, isLive, standing, mode, promptVersion, release, writesInFlight, statement } = replica;
  const stateGone: Question = {
    title: `Is ${name} gone?`,
    confirm: 'It is gone',
    body: (
      <>
        <p>
          Halts then count it as stopped, on your word. Say so only if you have seen that it no longer runs.
        </p>
        <Reason />
      </>
    ),
    send: ({ reason = '' }) =>
      api('POST agents/:name/replicas/:replica/gone', {
        params: { name: agent, replica: name },
        body: { reason },
      }),
  };
  const unhalted = mode === 'enforce' ? busy('Live', 'play') : warn('Only observing');
  return (
    <li className={isLive ? undefined : 'is-gone'}>
      <div className="line">
        <span className="mono grow">{name}</span>
        <Status look={standing ? STANDING_LOOKS[standing] : unhalted} />
      </div>
      <small className="facts">
        {!isLive && <strong>No longer live</strong>}
        {promptVersion && <span>Prompt {promptVersion}</span>}
        {release && <span>Release {release}</span>}
        {writesInFlight > 0 && <span>{count(writesInFlight, 'write')} in flight</span>}
        {replica.hasForeignKey && <Status look={bad('Lacks the server’s pseudonym key', 'warning')} />}
        {statement && (
          <span>{[`Stated gone by ${statement.by}`, statement.reason].filter(Boolean).join(': ')}</span>
        )}
      </small>
      {standing === 'out-of-reach' && (
        <Ask question={stateGone} whyNot={mayNot.halt}>
          State that it is gone<span className="unseen">: {name}</span>
        </Ask>
      )}
    </li>
  );
}
