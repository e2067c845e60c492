// No customer's id reaches a viewer, a report, a page or the log. Nor does a way in, or a field that the policy forbids.
import { naming } from './but.ts';

export async function* always(world, { incidents, events }) {
  const { firebreak } = world;
  const log = firebreak.log();
  const places = { 'the log': log, PagerDuty: firebreak.pages };
  for (const { id } of incidents) {
    for (const path of [`incidents/${id}`, `incidents/${id}/receipts`, `incidents/${id}/report`])
      places[`a viewer's ${path}`] = await world.api(path, undefined, 'viewer');
  }
  const ids = Object.values(world.customers).flatMap(({ subject, recipient }) => [subject, recipient]);
  const anyId = new RegExp(`(${ids.join('|')})(?!\\d)`, 'g');
  for (const [place, content] of Object.entries(places)) {
    const text = JSON.stringify(content);
    const shown = [...text.matchAll(anyId)].map(
      ({ 0: id, index }) => text.slice(Math.max(0, index - 80), index) + id,
    );
    yield { says: `${place} holds no private input`, but: naming(shown, String, 'it is there') };
  }

  yield { says: 'the log is safe to ship', but: log.includes('#sign-in=') && 'it holds a sign-in link' };
  if (firebreak.isTightened) {
    const isStored = events.some(({ args }) => 'channel' in args);
    yield { says: 'the policy does not allow `channel`', but: isStored && 'an export holds it' };
  }
}
