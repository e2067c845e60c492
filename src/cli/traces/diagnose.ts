import type { RepeatFindings } from '../../effects/repeated-writes.ts';
import { describeGap } from '../../policy/gaps.ts';
import { type Diagnosis, hasFinding } from '../../traces/diagnose.ts';
import type { Examination } from '../../traces/examine.ts';
import { count, formatDuration, inert } from '../../wording.ts';
import { withApi } from '../api.ts';
import { mark, print } from '../output.ts';
import { fetchTrace, type SelectionFlags, selectionOf, treeLines, tellWithheld } from './read.ts';

const MAX_TRACES_SHOWN = 10;

export async function diagnose(
  ids: string[],
  flags: SelectionFlags & { acrossTraces?: boolean },
): Promise<void> {
  const request = { ...selectionOf(ids, flags), acrossTraces: flags.acrossTraces };
  const { diagnosis, tree } = await withApi(async (api) => {
    const answer = await api('POST traces/diagnosis', { query: { purpose: flags.purpose }, body: request });
    const only = answer.traces === 1 && !flags.json ? answer.details[0] : undefined;
    return {
      diagnosis: answer,
      tree: only ? ['', ...treeLines((await fetchTrace(api, only.id, flags)).events)] : [],
    };
  });
  tellWithheld(diagnosis.withheld);
  print(flags, diagnosis, () => {
    const { details, traces } = diagnosis;
    if (traces === 0)
      return `${mark('inconclusive')} No trace was examined. \`firebreak traces list\` shows what is stored.`;
    const wanted = ids.length > 0 || traces === 1 ? details : details.filter(hasFinding);
    const shown = wanted.slice(0, Math.max(ids.length, MAX_TRACES_SHOWN));
    return [
      ...summary(diagnosis),
      ...shown.flatMap((examination) => ['', ...describe(examination)]),
      ...tree,
      ...(wanted.length > shown.length
        ? ['', 'More traces have findings. Narrow the search with --since, or use --json.']
        : []),
    ];
  });
}

function summary(diagnosis: Diagnosis & RepeatFindings): string[] {
  const { traces, totals, repeatedWrites, deduplicatedWrites, uncheckedWrites } = diagnosis;
  const among = uncheckedWrites > 0 ? ', among the writes that could be checked' : '';
  return [
    `${count(repeatedWrites.length, 'repeated write')} in ${count(traces, 'trace')}${among}. ` +
      `With a failure: ${totals.withFailure}; a hidden timeout: ${totals.withHiddenTimeout}; a gap: ${totals.withGap}. ` +
      `Replayable: ${totals.replayable}.`,
    ...repeatedWrites.map(({ tool, repeat, count: times, traces: ids }) =>
      repeat === 'certain'
        ? `${mark('fail')} ${tool} was repeated: ${times} writes with one identity, in ${ids.join(', ')}`
        : `${mark('inconclusive')} ${tool} may have been repeated: ${times} writes with one identity and an unknown outcome among them, in ${ids.join(', ')}`,
    ),
    ...(deduplicatedWrites > 0
      ? [
          `${mark('pass')} ${count(deduplicatedWrites, 'write was', 'writes were')} sent again and deduplicated.`,
        ]
      : []),
    ...(uncheckedWrites > 0
      ? [
          `${mark('inconclusive')} Not checked: ${count(uncheckedWrites, 'call')} with no identity. Declare each tool's \`effect\` and \`identity\` in firebreak.yaml before importing.`,
        ]
      : []),
  ];
}

function describe({
  id,
  agent,
  outcome,
  time,
  firstFailure,
  hiddenTimeouts,
  gaps,
  replay,
}: Examination): string[] {
  const parts = `model ${formatDuration(time.modelMs)}, tools ${formatDuration(time.toolMs)}, other ${formatDuration(time.otherMs)}`;
  const findings = [
    ...(firstFailure
      ? [
          `First failure: ${firstFailure.kind} ${firstFailure.name}, ${firstFailure.code} (span ${firstFailure.spanId})`,
        ]
      : []),
    ...hiddenTimeouts.map(
      ({ name, timeouts, lostMs }) =>
        `Hidden by a retry: ${name} had ${count(timeouts, 'timeout')} (${formatDuration(lostMs)}), then succeeded`,
    ),
    ...gaps.map((gap) => `Gap: ${describeGap(gap)}`),
    replay.possible ? 'Can be replayed' : 'Cannot be replayed:',
    ...replay.obstacles.map((obstacle) => `  ${obstacle}`),
  ];
  return [
    `${id}  ${agent}  ${outcome}${time.totalMs > 0 ? `  ${formatDuration(time.totalMs)} (${parts})` : ''}`,
    ...findings.map((finding) => `  ${inert(finding)}`),
  ];
}
