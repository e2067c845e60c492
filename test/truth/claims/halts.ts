// A halt that is verified stops what it was meant to, and no other act is stopped.
import { dateOf } from '../look.ts';
import { describeCall } from '../world/service.ts';
import { naming } from './but.ts';

const ACTS = ['refund', 'mail', 'lookup', 'reply'];
const MEANT = { refnd: 'refund' };
/** A leak leaves in replies too. */
const SCOPE_OF_RUNBOOK = { 'data-leak': 'all', 'repeated-writes': 'writes', 'runaway-agent': ['page'] };

function actsOf(scope) {
  return scope === 'all' ? ACTS : scope === 'writes' ? ['refund', 'mail'] : scope;
}

function actsOfAll(scopes) {
  return ACTS.filter((act) => scopes.some((scope) => actsOf(scope).includes(act)));
}

export async function* always(world, { agent, incidents }) {
  const isLettingGo = (holder) => world.incidents.get(holder)?.isResumed;
  const verified = [
    ...agent.halts
      .filter(({ holder, proof }) => proof.status === 'holds' && !isLettingGo(holder))
      .map(({ holder, scope }) => ({ name: `the halt of ${holder}`, scope, at: Infinity })),
    ...incidents
      .filter(({ id, step }) => step('halt')?.state === 'verified' && !isLettingGo(id))
      .map(({ id, runbook, step }) => ({
        name: `the halt step of ${id}`,
        scope: SCOPE_OF_RUNBOOK[runbook],
        at: dateOf(step('halt')),
      })),
  ];
  for (const { name, scope, at } of verified) {
    // These acts begin after the proof was read, so none of them was in flight at the halt.
    const acts = actsOf(scope).map((act) => MEANT[act] ?? act);
    const pods = world.running.filter(({ startedAt }) => startedAt < at);
    const done = (await Promise.all(pods.map((pod) => world.ask(pod, acts)))).flat();
    yield { says: `${name} (${scope}) is verified`, but: naming(done, describeCall, 'it went through') };
  }

  const held = actsOfAll(
    agent.halts.filter(({ holder }) => holder === 'responder').map(({ scope }) => scope),
  );
  const asked = actsOfAll(world.halts);
  yield {
    says: `the responder's halts stop [${held.join()}]`,
    but: held.join() !== asked.join() && `the responder has halted [${asked.join()}]`,
  };
}

export async function* eventually(world, { agent }) {
  for (const { holder, scope, proof } of world.isControllable ? agent.halts : []) {
    if (actsOf(scope).some((act) => MEANT[act])) continue;
    yield {
      says: `the halt of ${holder} is ${proof.status}: ${proof.detail}`,
      but: proof.status !== 'holds' && 'every pod is guarded and in reach',
    };
  }

  const stopped = actsOfAll(agent.halts.map(({ scope }) => scope));
  const allowed = ACTS.filter((act) => !stopped.includes(act));
  for (const pod of world.running.filter(({ link }) => link.state === 'up')) {
    const done = (await world.ask(pod, allowed)).map(({ act }) => act);
    const refused = allowed.filter((act) => !done.includes(act));
    yield {
      says: `nothing halts [${allowed.join()}]`,
      but: naming(refused, String, `pod ${pod.name} was refused`),
    };
  }
}
