// What a pass does and does not vouch for.
import type { Timing } from '../../pods/time/pace.ts';
import { count, figure, formatDuration } from '../../wording.ts';
import { INVARIANTS } from '../invariants/index.ts';
import type { Exploration } from '../search/exploration.ts';

/** The words after `pass`, where that does not hold for every schedule. */
export function extentOf({ complete, schedules, resumed, leftOut, exhaustiveTo }: Exploration): string {
  if (complete) return '';
  if (exhaustiveTo === 0) return ' on random schedules only';
  const done = schedules + resumed;
  return ` on ${figure(done)} of ${count(done + leftOut.exhaustive + leftOut.random, 'schedule')}`;
}

export function coverageOf(result: Exploration): string[] {
  const { sites, faults, schedules, exhaustiveTo, held, invariants, shard } = result;
  const depth = exhaustiveTo > 0 ? `, with every one of up to ${count(exhaustiveTo, 'fault')}` : '';
  const share = shard ? ` in shard ${shard.index}/${shard.count}` : '';
  const unchecked = INVARIANTS.map(({ name }) => name).filter((name) => !invariants.includes(name));
  return [
    `Ran ${count(schedules, 'schedule')}${depth}${share}: ${count(faults.length, 'fault')} at ${count(sites, 'site')}.`,
    ...restOf(result),
    `Checked ${invariants.join(', ')}.`,
    ...(unchecked.length > 0 ? [`The scenario gives nothing to check for ${unchecked.join(', ')}.`] : []),
    timeoutsLine(held),
  ];
}

function restOf(result: Exploration): string[] {
  const { schedules, resumed, standsFor, leftOut, restMs, exhaustiveTo, maxFaults = 0 } = result;
  const stoodFor = standsFor - schedules - resumed;
  const longer = maxFaults > exhaustiveTo + 1 ? ', and would lead to longer ones' : '';
  return [
    ...(leftOut.exhaustive > 0
      ? [
          `They stand for ${figure(stoodFor)} more of the same kinds, and leave out ${count(leftOut.exhaustive - stoodFor, 'other')}.`,
          `Running those ${figure(leftOut.exhaustive)} would take about ${formatDuration(restMs)}${longer}. Search with --budget none and no --quick, or over several nights with \`nightly --resume\`.`,
        ]
      : []),
    ...(leftOut.random > 0 ? [`The budget left out ${count(leftOut.random, 'random schedule')}.`] : []),
  ];
}

export function timeLine({ time, start, why }: Timing): string {
  const starts = time !== 'virtual' && start === 'warm' ? ', with warm starts' : '';
  return `Time: ${time}${starts}.${why ? ` ${why}` : ''}`;
}

function timeoutsLine({ left, closed }: Exploration['held']): string {
  if (left + closed === 0) return "The agent's own timeouts were not tested: no call was held.";
  if (closed === 0) return "The agent's own timeouts were tested: it gave up on every held call.";
  const how = left === 0 ? 'not tested' : 'partly tested';
  return `The agent's own timeouts were ${how}: Firebreak closed ${closed} of ${count(left + closed, 'held call')} first. \`holdFor: client\` waits for them.`;
}
