import { wasCutOff } from '../history.ts';
import { type BlockedHost, mergeBlocked } from '../network/blocked.ts';
import type { RunReport } from '../runners/runner.ts';
import { bySimplicity } from '../schedule.ts';
import type { Violation } from './exploration.ts';

/** What the runs so far have shown. It grows with the sites and invariants, not with the runs. */
export class Findings {
  schedules = 0;
  readonly sites = new Set<string>();
  readonly faults = new Set<string>();
  readonly held = { left: 0, closed: 0 };
  readonly invariants: Set<string>;
  /** The runs that Firebreak had to stop. */
  readonly cutOff: RunReport[] = [];
  blocked: BlockedHost[] = [];
  readonly #smallest = new Map<string, { violation: Violation; places: number[] }>();

  constructor(invariants: readonly string[]) {
    this.invariants = new Set(invariants);
  }

  /** Of two equally small schedules it keeps the one whose faults come earlier, whichever ran first. */
  add(report: RunReport): void {
    const { fired, held, broken } = report;
    for (const invariant of report.checked) this.invariants.add(invariant);
    if (fired.length > 0) this.schedules++;
    for (const { site, fault } of fired) {
      this.sites.add(site);
      this.faults.add(fault);
    }
    this.held.left += held.left;
    this.held.closed += held.closed;
    if (wasCutOff(report.ending)) this.cutOff.push(report);
    if (report.blocked?.length) this.blocked = mergeBlocked([...this.blocked, ...report.blocked]);
    for (const one of broken) {
      const best = this.#smallest.get(one.invariant);
      const places = fired.map(({ site }) => report.sites.findIndex((other) => other.site === site));
      const earlier = places.map((place, at) => place - (best?.places[at] ?? 0)).find(Boolean) ?? 0;
      if (best && (bySimplicity(fired, best.violation.schedule) || earlier) >= 0) continue;
      this.#smallest.set(one.invariant, { violation: violationOf(report, one), places });
    }
  }

  get hasViolation(): boolean {
    return this.#smallest.size > 0;
  }

  get violations(): Violation[] {
    return [...this.invariants].flatMap((invariant) => this.#smallest.get(invariant)?.violation ?? []);
  }
}

export function violationOf(
  { fired, story }: RunReport,
  { invariant, advice }: RunReport['broken'][number],
): Violation {
  return {
    invariant,
    schedule: fired,
    story: story.filter(({ isAside }) => !isAside),
    sequence: story,
    advice,
  };
}
