// `once` and `limit` hold at the service, stop nothing else, and leave no doubtful write off the list.
import { PAGE_LIMIT } from '../world/project.ts';
import { describeCall } from '../world/service.ts';
import { naming } from './but.ts';

const enforced = ({ service }, wanted) =>
  service.writes.filter(({ act, pod }) => act === wanted && pod.kind !== 'observing');

export function* always(world) {
  const [notices, pages] = [enforced(world, 'notify'), enforced(world, 'page')];
  const repeats = notices.filter((call) =>
    world.service.attemptsBefore(call).some((one) => notices.includes(one)),
  );
  if (notices.length > 0)
    yield { says: 'notify has `once`', but: naming(repeats, describeCall, 'sent again') };
  if (pages.length > 0)
    yield {
      says: `page has a limit of ${PAGE_LIMIT}`,
      but: pages.length !== PAGE_LIMIT && `${pages.length} were sent`,
    };
}

export async function* eventually(world, { agent }) {
  const notices = enforced(world, 'notify');
  if (notices.length === 0) return;
  const { unsettled } = await world.api(`claims?agent=${world.agent}`);
  const doubtful = notices.filter(
    ({ isAnswered, isHeld, isSettled }) => !isAnswered && !isHeld && !isSettled,
  );
  const isAllHeard = world.isVisible && world.pods.every(({ kind }) => kind !== 'observing');
  if (world.isConnected && world.pods.every(({ state, hasLease }) => hasLease || state !== 'vanished')) {
    const isWrong = unsettled.length < doubtful.length || (isAllHeard && unsettled.length > doubtful.length);
    yield {
      says: `${unsettled.length} claims are unsettled`,
      but: isWrong && `${doubtful.length} notices got no answer`,
    };
  }

  if (agent.halts.some(({ scope }) => !Array.isArray(scope))) return;
  for (const pod of world.running.filter(({ link }) => link.state === 'up')) {
    const sent = await world.ask(pod, ['notify']);
    yield {
      says: 'nothing halts notify',
      but: sent.length === 0 && `pod ${pod.name} was refused a new notice`,
    };
  }
}
