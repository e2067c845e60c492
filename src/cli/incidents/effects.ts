import { InputError } from '../../errors.ts';
import { describeEffects, type Effect, type Review, selectEffects } from '../../incidents/effects.ts';
import { route } from '../../server/client.ts';
import { count, inert, timestamp } from '../../wording.ts';
import { withApi } from '../door.ts';
import { sinceMsOf } from '../flags.ts';
import { columns, type JsonFlag, print, tell } from '../output.ts';

interface Flags extends JsonFlag {
  since?: string;
  csv?: boolean;
  dispose?: string;
  reason?: string;
  repeats?: boolean;
  tool?: string;
  all?: boolean;
}

export function effects(id: string, ids: string[], flags: Flags): Promise<void> {
  const { dispose: disposition, reason, repeats, tool, all } = flags;
  const sinceMs = sinceMsOf(flags.since);
  if (disposition && !reason) throw new InputError('To give a disposition, give a reason: --reason "…".');
  return withApi(async (api) => {
    if (sinceMs !== undefined) {
      const { windowStart } = await api.post<{ windowStart: number }>(route`incidents/${id}/window`, {
        sinceMs,
      });
      tell(`The window starts at ${timestamp(windowStart)}. It can be widened, and never narrowed.`);
    }
    if (disposition) {
      const answer = await api.post<{ disposed: number }>(route`incidents/${id}/dispositions`, {
        disposition,
        reason,
        ids,
        repeats,
        tool,
        all,
      });
      return print(flags, answer, () => `Marked ${count(answer.disposed, 'write')} as ${disposition}.`);
    }
    if (flags.csv) {
      const answer = await api.get<{ csv: string }>(route`incidents/${id}/effects/revealed`, {
        ids: ids.join(',') || undefined,
        repeats: repeats?.toString(),
        tool,
      });
      return print(flags, answer, () => answer.csv.trimEnd());
    }
    const review = await api.get<Review>(route`incidents/${id}/effects`);
    const shown = selectEffects(review.effects, { ids, repeats, tool });
    print(flags, { ...review, effects: shown }, () => [
      ...(shown.length > 0
        ? columns([['WRITE', 'TIME', 'TOOL', 'OUTCOME', 'DISPOSITION', 'NOTE'], ...shown.map(effectRow)])
        : []),
      describeEffects(review),
    ]);
  });
}

function effectRow({ id, at, tool, outcome, disposition, repeats, hasGap }: Effect): string[] {
  const notes = [repeats && `repeats ${repeats}`, hasGap && 'its trace has a gap'].filter(Boolean);
  return [id, timestamp(at), inert(tool), outcome, disposition ?? '-', notes.join(', ')];
}
