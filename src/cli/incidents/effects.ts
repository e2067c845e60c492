import { InputError } from '../../errors.ts';
import { describeDisposition } from '../../incidents/effect.ts';
import { type Effect, summarizeEffects } from '../../incidents/effects.ts';
import type { RefusedList } from '../../incidents/refused.ts';
import type { Body } from '../../server/api-client.ts';
import { count, inert, timestamp } from '../../wording.ts';
import { withApi } from '../api.ts';
import { sinceMsOf } from '../flags.ts';
import { columns, type JsonFlag, mark, print, tell } from '../output.ts';

interface Flags extends JsonFlag {
  since?: string;
  csv?: boolean;
  dispose?: Body<'POST incidents/:id/dispositions'>['disposition'];
  reason?: string;
  repeats?: boolean;
  tool?: string;
  all?: boolean;
  refused?: boolean;
}

export function effects(id: string, ids: string[], flags: Flags): Promise<void> {
  const { dispose: disposition, reason, repeats, tool, all } = flags;
  const sinceMs = sinceMsOf(flags.since);
  if (disposition && !reason) throw new InputError('To give a disposition, give a reason: --reason "…".');
  return withApi(async (api) => {
    if (sinceMs !== undefined) {
      const { windowStart } = await api('POST incidents/:id/window', {
        params: { id },
        body: {
          sinceMs,
        },
      });
      tell(`The window starts at ${timestamp(windowStart)}. It can be widened, and never narrowed.`);
    }
    if (disposition && reason) {
      const answer = await api('POST incidents/:id/dispositions', {
        params: { id },
        body: {
          disposition,
          reason,
          ids,
          repeats,
          tool,
          all,
        },
      });
      return print(flags, answer, () => `Marked ${count(answer.disposed, 'write')} as ${disposition}.`);
    }
    const selection = { ids: ids.join(',') || undefined, repeats: repeats?.toString(), tool };
    if (flags.csv) {
      const answer = await api(`GET incidents/:id/${flags.refused ? 'refused' : 'effects'}/revealed`, {
        params: { id },
        query: selection,
      });
      // A spreadsheet has no place for this, and must not pass for a whole one.
      for (const sentence of answer.missing) tell(inert(sentence));
      return print(flags, answer, () => answer.csv.trimEnd());
    }
    if (flags.refused) {
      const list = await api('GET incidents/:id/refused', { params: { id }, query: selection });
      return print(flags, list, () => refusedLines(list));
    }
    const review = await api('GET incidents/:id/effects', { params: { id }, query: selection });
    const shown = review.effects;
    print(flags, review, () => [
      ...(shown.length > 0
        ? columns([['WRITE', 'TIME', 'TOOL', 'OUTCOME', 'DISPOSITION', 'NOTE'], ...shown.map(effectRow)])
        : []),
      ...(review.agents.length > 0 ? [summarizeEffects(review)] : []),
      ...review.missing.map(warning),
    ]);
  });
}

function warning(sentence: string): string {
  return `${mark('inconclusive')} ${inert(sentence)}`;
}

function refusedLines({ effects: works, missing }: RefusedList): string[] {
  const rows = works.map(({ id, at, tool, refused, tries, mayBeDone }) => [
    id,
    timestamp(at),
    inert(tool ?? '(the whole job)'),
    refused,
    String(tries),
    mayBeDone ? 'another try may have taken effect' : '',
  ]);
  return [
    ...(rows.length > 0 ? columns([['WRITE', 'TIME', 'TOOL', 'REFUSED', 'TRIES', 'NOTE'], ...rows]) : []),
    `${count(rows.length, 'was', 'were')} turned away, and not done since.${rows.length > 0 ? ' --csv gives their references.' : ''}`,
    ...missing.map(warning),
  ];
}

function effectRow(effect: Effect): string[] {
  const { id, at, tool, outcome, repeat, repeats, isChecked, hasGap, record, reversal, disposition } = effect;
  const notes = [
    repeat === 'certain' && `repeats ${repeats}`,
    repeat === 'possible' && `may repeat ${repeats}`,
    repeat === 'deduplicated' && 'deduplicated',
    record === 'unseen' && 'unseen by the guard',
    record === 'absent' && 'the service has no record of it',
    reversal && disposition !== 'reversed' && `reversal ${reversal.state}`,
    !isChecked && 'not checked for repeats',
    hasGap && 'its trace has a gap',
  ].filter(Boolean);
  return [id, timestamp(at), inert(tool), outcome, describeDisposition(effect) ?? '-', notes.join(', ')];
}
