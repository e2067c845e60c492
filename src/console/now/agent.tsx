import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import type { Standing } from '../../halts/standing.ts';
import type { AgentStatus } from '../../halts/status.ts';
import { describeScope } from '../../policy/describe-scope.ts';
import { count } from '../../wording.ts';
import { api } from '../api/client.ts';
import { useSession } from '../api/session.ts';
import { Ask, type Question } from '../parts/ask.tsx';
import { Choices, Field, Reason } from '../parts/form.tsx';
import { pagePath } from '../parts/format.ts';
import { Icon } from '../parts/icon.tsx';
import { bad, busy, good, type Look, quiet, Status, warn } from '../parts/status.tsx';
import { Sentence, Ticking } from '../parts/text.tsx';
import { firmestHalt, haltLook, type ProvenHalt } from './halts.ts';

const MAX_REPLICAS_SHOWN = 12;
const INCIDENT_ID = /^inc-[0-9a-f]{10}$/;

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

/** `open` has the ids of the open incidents. Their halts end by their own resume step, not here. */
export function Agent({ agent, open }: { agent: AgentStatus; open: ReadonlySet<string> }): ReactNode {
  const { mayHalt } = useSession();
  const [showsAll, setShowsAll] = useState(false);
  const live = agent.replicas.filter(({ isLive }) => isLive).length;
  const halt = firmestHalt(agent);
  const unhalted = live > 0 ? busy('Running', 'play') : quiet('No live replica', 'ring');
  const liveFirst = agent.replicas.toSorted((a, b) => Number(b.isLive) - Number(a.isLive));
  const replicas = showsAll ? liveFirst : liveFirst.slice(0, MAX_REPLICAS_SHOWN);
  return (
    <li className="agent">
      <div className="line">
        <div className="line grow">
          <h3>{agent.name}</h3>
          <Status pill look={halt ? haltLook(halt) : unhalted} />
          <span className="muted">
            {live} of {count(agent.expectedReplicas, 'replica')} live
          </span>
        </div>
        {mayHalt && <HaltButton agent={agent.name} />}
      </div>
      {agent.halts.map((held) => (
        <Held
          key={`${held.holder} ${describeScope(held.scope)}`}
          agent={agent.name}
          halt={held}
          mayRelease={mayHalt && !open.has(held.holder)}
        />
      ))}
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
    </li>
  );
}

function Replica({ agent, replica }: { agent: string; replica: AgentStatus['replicas'][number] }): ReactNode {
  const { mayHalt } = useSession();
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
      {mayHalt && standing === 'out-of-reach' && (
        <Ask question={stateGone}>
          State that it is gone<span className="unseen">: {name}</span>
        </Ask>
      )}
    </li>
  );
}

function Held({
  agent,
  halt: { holder, scope, placedAt, proof },
  mayRelease,
}: {
  agent: string;
  halt: ProvenHalt;
  mayRelease: boolean;
}): ReactNode {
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
        {INCIDENT_ID.test(holder) ? <Link href={pagePath`/incidents/${holder}`}>{holder}</Link> : holder}{' '}
        halted {describeScope(scope)} <Ticking since={placedAt} /> ago.{' '}
        <span className="muted">
          <Sentence>{proof.detail}</Sentence>
        </span>
      </p>
      {mayRelease && <Ask question={release}>Release</Ask>}
    </div>
  );
}

function HaltButton({ agent }: { agent: string }): ReactNode {
  const question: Question = {
    title: `Halt ${agent}?`,
    confirm: 'Halt now',
    isDangerous: true,
    body: <ScopeChoice />,
    send: ({ scope, tools }) =>
      api('POST agents/:name/halt', {
        params: { name: agent },
        body: { scope: tools?.split(/[\s,]+/).filter(Boolean) ?? (scope === 'all' ? 'all' : 'writes') },
      }),
  };
  return (
    <Ask className="halt" question={question}>
      <Icon name="pause" />
      Halt<span className="unseen"> {agent}</span>
    </Ask>
  );
}

function ScopeChoice(): ReactNode {
  const [scope, setScope] = useState('writes');
  return (
    <>
      <Choices
        legend="What to stop"
        name="scope"
        initial={scope}
        onChange={setScope}
        options={[
          ['writes', 'Every write', 'Reads and replies go on.'],
          ['all', 'Every run', 'For a leak that can leave in a reply.'],
          ['tools', 'Named tools', 'The other tools go on.'],
        ]}
      />
      {scope === 'tools' && <Field label="Tools" name="tools" hint="Separate them with commas." required />}
    </>
  );
}
