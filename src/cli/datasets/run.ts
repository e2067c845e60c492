import { existsSync } from 'node:fs';
import { EnvName, Url } from '../../config/fields.ts';
import { parseOrThrow } from '../../config/problems.ts';
import type { Project } from '../../config/project.ts';
import { writableStatePath } from '../../config/project-folder.ts';
import { readJsonFile, writeJsonFile } from '../../datasets/json-file.ts';
import { currentVersion, readVersion } from '../../datasets/pinned-files.ts';
import { type CaseResult, EarlierReport, isFitForBaseline, reportOf } from '../../datasets/report.ts';
import { runCase, type CaseRunSettings } from '../../datasets/running/run-case.ts';
import { type VersionCase, membersOf } from '../../datasets/versions.ts';
import { InputError, NotFoundError } from '../../errors.ts';
import { withProject } from '../api.ts';
import { wholeNumber } from '../flags.ts';
import { EXIT, type JsonFlag, print, tell } from '../output.ts';
import { describeReport } from './describe-report.ts';
import { caseSource } from './pin.ts';

interface RunFlags extends JsonFlag {
  against?: string;
  output?: string;
  release?: string;
  liveModel?: string;
  model?: string;
  keyEnv: string;
  repeats?: string;
}

export async function run(name: string | undefined, flags: RunFlags): Promise<void> {
  const settings = settingsOf(flags);
  const mode = settings.liveModel ? 'live-model' : 'recorded';
  const { project, dataset, members } = await withProject(async (api, opened) => {
    const version = name === undefined ? currentVersion(opened) : readVersion(opened, name);
    if (!version)
      throw new NotFoundError('No version is pinned. Confirm some cases, then run `firebreak dataset pin`.');
    return {
      project: opened,
      dataset: version.name,
      members: await membersOf(opened, version, await caseSource(api)),
    };
  });
  const lastRun = writableStatePath(project, 'dataset-runs', `${mode}.json`);
  const against = flags.against ?? (existsSync(lastRun) ? lastRun : undefined);
  const earlier = against === undefined ? undefined : readJsonFile(against, EarlierReport);
  if (earlier && earlier.mode !== mode)
    throw new InputError(
      'Runs with and without a live model cannot be compared. Give --against a report of the same kind.',
    );

  const startedAt = Date.now();
  const results: CaseResult[] = [];
  for (const member of members) {
    const result = await resultOf(project, member, settings);
    tell(`${results.push(result)}/${members.length} ${result.id}: ${result.verdict}`);
  }
  const report = reportOf({ dataset, startedAt, mode }, results, project.config.datasets.gates, earlier);
  if (isFitForBaseline(report, project.config.datasets.gates)) writeJsonFile(lastRun, report);
  if (flags.output) writeJsonFile(flags.output, report);
  print(flags, report, () => describeReport(report));
  process.exitCode = EXIT[report.verdict];
}

function settingsOf({ liveModel: url, model, keyEnv, release, repeats }: RunFlags): CaseRunSettings {
  if (url === undefined && model !== undefined) throw new InputError('--model goes with --live-model.');
  return {
    release,
    repeats: wholeNumber(repeats ?? (url === undefined ? '1' : '5'), '--repeats', 1, 100),
    liveModel:
      url === undefined
        ? undefined
        : {
            url: parseOrThrow(Url, url, '--live-model'),
            apiKey: process.env[parseOrThrow(EnvName, keyEnv, '--key-env')],
            model,
          },
  };
}

async function resultOf(
  project: Project,
  member: VersionCase,
  settings: CaseRunSettings,
): Promise<CaseResult> {
  const { id, digest, slice } = member.entry;
  switch (member.state) {
    case 'withdrawn':
      return {
        id,
        digest,
        slice,
        verdict: 'withdrawn',
        reasons: ['A purge withdrew it. `firebreak dataset pin` makes a version without it.'],
      };
    case 'missing':
      return {
        id,
        digest,
        slice,
        verdict: 'inconclusive',
        reasons: [
          'It is too sensitive for git, and this store lacks it as it was pinned. Set FIREBREAK_URL to the server that has it.',
        ],
      };
    case 'present': {
      const { failureClass, evidence } = member.case;
      const isHandPicked = slice === 'random' && !evidence.draw;
      return {
        id,
        digest,
        slice,
        failureClass,
        isHandPicked,
        ...(await runCase(project, member.case, settings)),
      };
    }
  }
}
