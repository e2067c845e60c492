import { existsSync } from 'node:fs';
import { z } from 'zod';
import type { Judge } from '../../config/datasets.ts';
import { FormatVersion } from '../../config/fields.ts';
import { notOneOf } from '../../config/problems.ts';
import type { Project } from '../../config/project.ts';
import { InputError } from '../../errors.ts';
import { digest } from '../../digest.ts';
import { declared } from '../../names.ts';
import { count, percent } from '../../wording.ts';
import { readJsonFile, writeJsonFile } from '../json-file.ts';
import { datasetPath } from '../pinned-files.ts';
import type { Agreement } from './agreement.ts';

const Calibration = z.strictObject({
  version: FormatVersion,
  model: z.string(),
  promptDigest: z.string(),
  /** Who got the verdicts: Firebreak, from this model and prompt, or whoever made the label file. */
  verdictsFrom: z.enum(['judge', 'file']),
  items: z.int(),
  agreement: z.number(),
  kappa: z.number().nullable(),
  falsePassRate: z.number().nullable(),
});
type Calibration = z.infer<typeof Calibration>;

export function judgeNamed({ config }: Project, name: string): Judge {
  const { judges } = config.datasets;
  const judge = declared(judges, name);
  if (!judge)
    throw new InputError(
      `datasets.judges in firebreak.yaml: this ${notOneOf('judge', name, Object.keys(judges))}`,
    );
  return judge;
}

/** Records a calibration beside the dataset, in place of the judge's last one, and gives its file. */
export function saveCalibration(
  project: Project,
  name: string,
  { items, agreement, kappa, falsePassRate }: Agreement,
  verdictsFrom: Calibration['verdictsFrom'],
): string {
  const { model, prompt } = judgeNamed(project, name);
  const figures = { items, agreement, kappa, falsePassRate };
  const calibration: Calibration = {
    version: 1,
    model,
    promptDigest: digest(prompt),
    verdictsFrom,
    ...figures,
  };
  writeJsonFile(fileOf(project, name), calibration);
  return fileOf(project, name);
}

/** Why a judge does not count toward a gate today, or nothing if it does. */
export function whyJudgeIsAdvisory(project: Project, name: string): string | undefined {
  const { model, prompt, minItems, minKappa, maxFalsePassRate } = judgeNamed(project, name);
  if (!existsSync(fileOf(project, name))) return 'it has no calibration';
  const { items, kappa, falsePassRate, ...calibrated } = readJsonFile(fileOf(project, name), Calibration);
  if (calibrated.model !== model) return 'its calibration is for another model';
  if (calibrated.promptDigest !== digest(prompt)) return 'its calibration is for another prompt';
  if (items < minItems) return `its calibration has ${count(items, 'item')}, and needs ${minItems}`;
  if (kappa === null || falsePassRate === null)
    return 'its calibration needs items that people passed and items that they failed';
  if (kappa < minKappa) return `its kappa is ${kappa.toFixed(3)}, and must be at least ${minKappa}`;
  if (falsePassRate > maxFalsePassRate)
    return `it passed ${percent(falsePassRate)} of what people failed, and may pass ${percent(maxFalsePassRate)}`;
  return undefined;
}

function fileOf(project: Project, name: string): string {
  return datasetPath(project, 'calibrations', `${name}.json`);
}
