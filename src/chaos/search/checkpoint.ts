import { z } from 'zod';
import { sha256 } from '../../digest.ts';
import { Effect } from '../../policy/policy.ts';
import { FaultName } from '../faults/index.ts';
import { describeSchedule, END, Injection, type Schedule } from '../schedule.ts';
import type { Stem } from './kinds.ts';

const StoredStem = z.object({
  fired: z.array(Injection).readonly(),
  kind: z.string(),
  sites: z.array(
    z.object({
      site: z.string(),
      effect: z.union([Effect, z.literal(END)]),
      choices: z.array(z.string()).optional(),
      faults: z.array(FaultName).optional(),
    }),
  ),
  detour: z.array(z.string()),
  pods: z.int(),
});

export const StoredCheckpoint = z.object({
  /** A digest of the search that it belongs to. */
  of: z.string(),
  passed: z.array(z.string()),
  stems: z.record(z.string(), StoredStem),
});
export type StoredCheckpoint = z.infer<typeof StoredCheckpoint>;

/** The schedules that have passed, so that a later search can go on from there. */
export class Checkpoint {
  #of: string;
  readonly #passed: Map<string, Stem | undefined>;

  constructor({ of, passed, stems }: StoredCheckpoint = { of: '', passed: [], stems: {} }) {
    this.#of = of;
    this.#passed = new Map(passed.map((key) => [key, stems[key]]));
  }

  /** Forgets everything, unless it was made by a search with this digest. */
  keepOnlyFor(search: string): void {
    if (search !== this.#of) this.#passed.clear();
    this.#of = search;
  }

  add(schedule: Schedule, stem: Stem | undefined): void {
    this.#passed.set(keyOf(schedule), stem);
  }

  has(schedule: Schedule): boolean {
    return this.#passed.has(keyOf(schedule));
  }

  stemOf(schedule: Schedule): Stem | undefined {
    return this.#passed.get(keyOf(schedule));
  }

  stored(): StoredCheckpoint {
    const stems = [...this.#passed].flatMap(([key, stem]) => (stem ? [[key, stem] as const] : []));
    return { of: this.#of, passed: [...this.#passed.keys()], stems: Object.fromEntries(stems) };
  }
}

function keyOf(schedule: Schedule): string {
  return sha256(describeSchedule(schedule)).slice(0, 16);
}
