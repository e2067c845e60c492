import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { stringify } from 'yaml';
import { z } from 'zod';
import { FormatVersion } from '../config/fields.ts';
import { yamlFilesIn } from '../config/shipped.ts';
import { readYamlFile } from '../config/yaml-file.ts';
import { digest } from '../policy/digest.ts';
import { Injection, type Schedule } from './schedule.ts';
import type { Violation } from './search.ts';

const ScheduleFile = z.strictObject({
  version: FormatVersion,
  /** The scenario's file, relative to this one. */
  scenario: z.string().min(1),
  invariant: z.string().optional(),
  schedule: z.array(Injection),
});

export interface SavedSchedule {
  file: string;
  scenarioFile: string;
  schedule: Schedule;
}

export function readSchedule(file: string): SavedSchedule {
  const { scenario, schedule } = readYamlFile(file, ScheduleFile);
  return { file, scenarioFile: resolve(dirname(file), scenario), schedule };
}

/** The schedules in `folder` that belong to a scenario. */
export function schedulesOf(scenarioFile: string, folder: string): SavedSchedule[] {
  return yamlFilesIn(folder)
    .map(readSchedule)
    .filter((saved) => saved.scenarioFile === scenarioFile);
}

/** Saves a finding as a file that needs no seed, unless it is saved already, and gives the path. */
export function saveSchedule(
  scenario: { name: string; file: string },
  folder: string,
  { invariant, schedule }: Violation,
): string {
  const same = schedulesOf(scenario.file, folder).find(
    (saved) => digest(saved.schedule) === digest(schedule),
  );
  if (same) return same.file;
  const stem = `${scenario.name}.${schedule.map(({ fault }) => fault).join('.') || 'no-fault'}`;
  const plain = join(folder, `${stem}.yaml`);
  const file = yamlFilesIn(folder).includes(plain)
    ? join(folder, `${stem}.${digest([scenario.file, schedule]).slice(0, 6)}.yaml`)
    : plain;
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    file,
    stringify({ version: 1, scenario: relative(folder, scenario.file), invariant, schedule }),
  );
  return file;
}
