import { shownPath } from '../../config/files.ts';
import { loadProject, type Project } from '../../config/project.ts';
import {
  type Agreement,
  compareLabels,
  type Comparison,
  type Labelled,
  UNPARSEABLE,
} from '../../datasets/judges/agreement.ts';
import { askJudge } from '../../datasets/judges/ask.ts';
import { judgeNamed, saveCalibration, whyJudgeIsAdvisory } from '../../datasets/judges/calibrations.ts';
import { type LabelledItem, labelOf, readLabelFile } from '../../datasets/judges/label-file.ts';
import { InputError } from '../../errors.ts';
import { count, inert, percent } from '../../wording.ts';
import { columns, EXIT, type JsonFlag, mark, print, tell } from '../output.ts';

export async function calibrate(
  file: string,
  flags: JsonFlag & { judge?: string; passLabel?: string },
): Promise<void> {
  const { judge: name } = flags;
  const items = readLabelFile(file);
  const passLabel = flags.passLabel && labelOf(flags.passLabel);
  const isUnasked = items.some(({ judge }) => judge === undefined);
  if (name === undefined) {
    if (isUnasked)
      throw new InputError(
        `${shownPath(file)} has no verdicts. Add a \`judge\` column, or name a judge to ask with --judge.`,
      );
    const comparison = compareLabels(items.map(asLabelled), passLabel);
    return print(flags, comparison, () => describe(comparison));
  }

  const project = loadProject();
  judgeNamed(project, name);
  const labelled = isUnasked ? await withVerdicts(project, name, items) : items.map(asLabelled);
  const comparison = compareLabels(labelled, passLabel);
  const saved = saveCalibration(project, name, comparison, isUnasked ? 'judge' : 'file');
  const shortfall = whyJudgeIsAdvisory(project, name);
  print(flags, { ...comparison, judge: { name, counts: !shortfall, shortfall, file: saved } }, () => [
    ...describe(comparison),
    '',
    shortfall
      ? `${mark('fail')} ${name} counts toward no gate: ${shortfall}.`
      : `${mark('pass')} ${name} now counts toward gates.`,
    `Commit ${shownPath(saved)}.`,
  ]);
  process.exitCode = shortfall ? EXIT.fail : EXIT.pass;
}

function asLabelled({ slice, human, judge = '' }: LabelledItem): Labelled {
  return { slice, human, judge };
}

async function withVerdicts(
  project: Project,
  name: string,
  items: readonly LabelledItem[],
): Promise<Labelled[]> {
  if (items.some(({ human }) => human !== 'pass' && human !== 'fail'))
    throw new InputError('A judge answers pass or fail, so the `human` column must hold those two labels.');
  tell(`Asking ${name} about ${count(items.length, 'item')}.`);
  const labelled: Labelled[] = [];
  for (const { slice, human, judge, text = '' } of items)
    labelled.push({
      slice,
      human,
      judge: judge ?? (await askJudge(judgeNamed(project, name), project.root, text)),
    });
  return labelled;
}

function describe({ slices, confusion, passLabel, ...overall }: Comparison): string[] {
  const row = (title: string, one: Omit<Agreement, 'confusion'>): string[] => [
    inert(title),
    String(one.items),
    percent(one.agreement),
    one.kappa?.toFixed(3) ?? '-',
    String(one.falsePasses ?? '-'),
    String(one.unparseable),
  ];
  const humans = [...new Set(confusion.map(({ human }) => human))];
  const verdicts = [...new Set([...humans, ...confusion.map(({ judge }) => judge), UNPARSEABLE])];
  const cell = (human: string, judge: string): string =>
    String(confusion.find((one) => one.human === human && one.judge === judge)?.count ?? 0);
  return [
    ...columns([
      ['SLICE', 'ITEMS', 'AGREEMENT', 'KAPPA', 'FALSE PASSES', 'UNPARSEABLE'],
      row('(all)', overall),
      ...slices.map((one) => row(one.slice, one)),
    ]),
    '',
    ...columns([
      ['HUMAN \\ JUDGE', ...verdicts.map(inert)],
      ...humans.map((human) => [inert(human), ...verdicts.map((judge) => cell(human, judge))]),
    ]),
    ...(passLabel === null
      ? ['', 'No label means a pass. Name one with --pass-label to count false passes.']
      : []),
  ];
}
