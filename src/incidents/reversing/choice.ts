// Which of the selected writes are reversed. These rules read and change nothing.
import { groupBy } from '../../batches.ts';
import { spanKey } from '../../store/writes.ts';
import { type Effect, effectId, type KnownWrite, settledOutcome } from '../effect.ts';
import type { ListedWrite } from '../window-writes.ts';

export type Choice =
  /** `keeps`: the write that is to stay, where this one is reversed as its repeat. */
  | { does: 'send'; keeps: KnownWrite | undefined }
  /** A reversal may have been sent, so it is only read back. */
  | { does: 'read-back' }
  /** `isOpen`: it may well need reversing, and will not be. */
  | { does: 'leave'; why: string; isOpen: boolean };

export interface ChoiceSettings {
  /** They were selected as repeats, so one write of each identity stays. */
  asRepeats: boolean;
  /** Send again what may have been sent, if it does not read back as undone. */
  again: boolean;
  /** The earlier write of each repeat, by its span. */
  firsts: ReadonlyMap<string, KnownWrite>;
  /** The ids of the writes that a person has said do not stand. */
  statedGone: ReadonlySet<string>;
}

const leave = (why: string, isOpen: boolean): Choice => ({ does: 'leave', why, isOpen });

/** Whether a write is known to have taken effect, and nobody has begun to take it back. */
export function stands(write: KnownWrite, statedGone: ReadonlySet<string>): boolean {
  const { finding, reversal, event } = write;
  return (
    settledOutcome(write) === 'ok' &&
    finding !== 'absent' &&
    (reversal?.state ?? 'failed') === 'failed' &&
    !statedGone.has(effectId(spanKey(event)))
  );
}

export function choose(selected: readonly ListedWrite[], settings: ChoiceSettings): Map<ListedWrite, Choice> {
  const { asRepeats, again, firsts, statedGone } = settings;
  const choices = new Map<ListedWrite, Choice>();
  for (const [first, group] of groupBy(selected, (write) => write.first)) {
    const candidates = [firsts.get(first ?? ''), ...group.filter(({ repeat }) => repeat === 'certain')];
    const keeps = candidates.find((write) => write && stands(write, statedGone));
    for (const write of group) {
      const choice = byReversal(write.effect, again) ?? byOutcome(write.effect);
      choices.set(
        write,
        choice ?? (asRepeats ? asRepeat(write, keeps, statedGone) : { does: 'send', keeps: undefined }),
      );
    }
  }
  return choices;
}

function byReversal({ reversal }: Effect, again: boolean): Choice | undefined {
  switch (reversal?.state) {
    case 'proven':
      return leave('It has been reversed already.', false);
    case 'queued':
    case 'sent':
      return leave('Its reversal is under way.', true);
    case 'unverified':
    case 'refuted':
    case 'unknown':
      return again ? undefined : { does: 'read-back' };
    case 'failed':
    case undefined:
      return undefined;
  }
}

function byOutcome({ outcome, record, repeat }: Effect): Choice | undefined {
  if (outcome === 'failed') return leave('It had no effect.', false);
  if (repeat === 'deduplicated') return leave('It had no effect beyond that of an earlier write.', false);
  if (record === 'absent') return leave('The service has no record of it.', true);
  return outcome === 'unknown'
    ? leave('Nobody knows whether it took effect. Reconcile first.', true)
    : undefined;
}

function asRepeat(
  write: ListedWrite,
  keeps: KnownWrite | undefined,
  statedGone: ReadonlySet<string>,
): Choice {
  const { id, repeat, disposition } = write.effect;
  if (repeat !== 'certain')
    return leave('Nobody knows whether the earlier write took effect. Reconcile first.', true);
  if (disposition === 'rightful' || disposition === 'accepted')
    return leave(
      `A person has marked it ${disposition}. To reverse it, name its id.`,
      disposition === 'accepted',
    );
  if (statedGone.has(id))
    return leave(
      'A person has stated that it does not stand. To prove that, or else reverse it, name its id.',
      true,
    );
  return !keeps || keeps === write
    ? leave('It is the last write of its identity that stands.', false)
    : { does: 'send', keeps };
}
