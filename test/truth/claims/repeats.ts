// A write is called a repeat if, and only if, the service may have done it twice. Every page says the same.
import { describeCall } from '../world/service.ts';
import { paired } from './effects.ts';

const isRepeat = (repeat) => repeat === 'certain' || repeat === 'possible';

export function* always(world, { incidents, delivered }) {
  const { service } = world;
  for (const { review } of incidents) {
    for (const { effect, call } of paired(world, review).filter((pair) => pair.call)) {
      const earlier = service.attemptsBefore(call);
      const says = `${describeCall(call)} is ${effect.repeat ?? 'no repeat'}`;
      if (effect.repeat) yield { says, but: earlier.length === 0 && 'it was the first attempt' };
      if (effect.repeat === 'certain') yield { says, but: !service.isPaidTwice(call) && 'it was paid once' };
      if (effect.repeat === 'deduplicated') yield { says, but: call.isCommitted && 'it was paid again' };
      // `complete` speaks of the window, so an earlier attempt that lies before it must have been delivered.
      if (review.complete !== false && earlier.every((one) => delivered.includes(one) && one.pod.isTraceable))
        yield { says, but: service.isPaidTwice(call) && !isRepeat(effect.repeat) && 'it was paid twice' };
    }
  }
}

export async function* eventually(world, { incidents }) {
  const { service } = world;
  const retried = service.writes.filter((call) => service.attemptsBefore(call).length > 0);
  if (!world.isVisible || retried.length === 0) return;

  for (const { id, review } of incidents) {
    const { csv } = await world.api(`incidents/${id}/effects/revealed?repeats=true`);
    for (const { effect, call } of paired(world, review).filter((pair) => retried.includes(pair.call))) {
      const isForFinance = csv.includes(`\n${effect.id},`);
      yield judged(service, call, `the review of ${id}`, isRepeat(effect.repeat));
      yield judged(service, call, `the CSV of ${id}'s repeats`, isForFinance);
    }
  }

  const { repeatedWrites } = await world.api('traces/diagnosis?purpose=audit', { agent: world.agent });
  for (const call of retried) {
    const { spans } = await world.api(`traces/${call.trace}?view=waterfall&purpose=audit`);
    const span = spans.find(({ args }) => args.serial === call.serial);
    yield judged(service, call, "the trace's page", span?.isRepeat);
    // A diagnosis is of the whole job, so one doubtful attempt makes it a repeat.
    const attempts = retried.filter(({ order }) => order === call.order);
    const isDiagnosed = repeatedWrites.some(({ traces }) => traces.includes(call.trace));
    if (service.isPaidTwice(call) || attempts.every((one) => service.isPlainlyDropped(one)))
      yield judged(service, call, 'the diagnosis', isDiagnosed);
  }
}

/** Where the traces cannot show what the service did, either answer is honest. */
function judged(service, call, page, isCalledRepeat) {
  return {
    says: `${page} calls ${describeCall(call)} ${isCalledRepeat ? 'a repeat' : 'no repeat'}`,
    but: isCalledRepeat
      ? service.isPlainlyDropped(call) && 'the service honoured its key'
      : service.isPaidTwice(call) && 'it was paid twice',
  };
}
