import { wasCutOff } from '../history.ts';
import type { RunReport } from '../runners/runner.ts';
import { bySimplicity } from '../schedule.ts';
import type { Violation } from './exploration.ts';

/** What the runs so far have shown. It grows with the sites and invariants, not with the runs. */
export class Findings {
  runs = 0;
  schedules = 0;
  readonly sites = new Set<string>();
  readonly faults = new Set<string>();
  readonly held = { left: 0, closed: 0 };
  readonly invariants: Set<string>;
  /** The runs that Firebreak had to stop. */
  readonly cutOff: RunReport[] = [];
  readonly #smallest = new Map<string, { violation: Violation; order: number }>();

  constructor(invariants: readonly string[]) {
    this.invariants = new Set(invariants);
  }

  /** @param order The run's place among those started, which breaks ties the same way however they finish. */
  add(report: RunReport, order: number): void {
    const { fired, held, broken, story } = report;
    this.runs++;
    for (const invariant of report.checked) this.invariants.add(invariant);
    if (fired.length > 0) this.schedules++;
    for (const { site, fault } of fired) {
      this.sites.add(site);
      this.faults.add(fault);
    }
    this.held.left += held.left;
    this.held.closed += held.closed;
    if (wasCutOff(report.ending)) this.cutOff.push(report);
    for (const { invariant, advice } of broken) {
      const best = this.#smallest.get(invariant);
      if (best && (bySimplicity(fired, best.violation.schedule) || order - best.order) >= 0) continue;
      const violation = {
        invariant,
        schedule: fired,
        story: story.filter(({ isAside }) => !isAside),
        sequence: story,
        advice,
      };
      this.#smallest.set(invariant, { violation, order });
    }
  }

  get hasViolation(): boolean {
    return this.#smallest.size > 0;
  }

  get violations(): Violation[] {
    return [...this.invariants].flatMap((invariant) => this.#smallest.get(invariant)?.violation ?? []);
  }
}
