import { dirname, join, relative, resolve } from 'node:path';
import { stringify } from 'yaml';
import { z } from 'zod';
import { FormatVersion } from '../config/fields.ts';
import { writeWhole } from '../config/files.ts';
import { type Problem, problem } from '../config/problems.ts';
import type { Project } from '../config/project.ts';
import { yamlFilesIn } from '../config/shipped.ts';
import { readYamlFile } from '../config/yaml-file.ts';
import { digest } from '../digest.ts';
import { FAULTS } from './faults/index.ts';
import { END, Injection, type Schedule, slotOf } from './schedule.ts';
import type { Violation } from './search/exploration.ts';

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
  /** What it broke when it was found. */
  invariant?: string | undefined;
  schedule: Schedule;
}

export function readSchedule(file: string): SavedSchedule {
  const { scenario, invariant, schedule } = readYamlFile(file, ScheduleFile, (read) => check(read.schedule));
  return { file, scenarioFile: resolve(dirname(file), scenario), invariant, schedule };
}

function check(schedule: Schedule): Problem[] {
  return schedule.flatMap((injection, index) => {
    const { fault, site, when } = injection;
    const complain = (key: string, complaint: string): Problem[] => [
      problem(['schedule', index, key], complaint),
    ];
    if (schedule.findIndex((other) => slotOf(other) === slotOf(injection)) < index) {
      return complain('site', 'already has a fault. A site takes one, plus halt');
    }
    if (site === END) {
      return FAULTS[fault].variantsAt(END).length > 0
        ? []
        : complain('fault', 'cannot be at "end", which takes only a kill');
    }
    const takesWhen = FAULTS[fault].variantsAt('write').some((variant) => variant.when);
    if (takesWhen && !when) return complain('when', 'is required: before-commit or after-commit');
    return when && !takesWhen ? complain('when', `does not apply to ${fault}. Remove it`) : [];
  });
}

/** Where a project keeps what its searches found. */
export function schedulesFolder({ root }: Project): string {
  return join(root, 'scenarios', 'schedules');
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
  writeWhole(file, stringify({ version: 1, scenario: relative(folder, scenario.file), invariant, schedule }));
  return file;
}
