import { type FaultName, FAULTS } from '../faults/index.ts';
import type { RunReport, Site } from '../runners/runner.ts';
import { describeInjection, type Injection } from '../schedule.ts';

/** The faults that can go at each site that any run has reached. */
export class Candidates {
  readonly #faults: readonly FaultName[];
  readonly #bySite = new Map<string, Injection[]>();

  constructor(faults: readonly FaultName[]) {
    this.#faults = faults;
  }

  at({ site, effect, choices = [], faults }: Site): Injection[] {
    const key = `${site} ${choices.join()} ${faults?.join()}`;
    const known = this.#bySite.get(key);
    if (known) return known;
    const injections = this.#faults.flatMap((fault) => {
      const { choice } = FAULTS[fault];
      if (choice !== undefined && !choices.includes(choice)) return [];
      if (faults && !faults.includes(fault)) return [];
      return FAULTS[fault].variantsAt(effect).map((variant) => ({ fault, site, ...variant }));
    });
    this.#bySite.set(key, injections);
    return injections;
  }

  /**
   * What could follow a run's last fault. The run shows the sites that its faults opened, and adding only
   * later faults reaches each combination once.
   */
  after({ fired, sites }: Pick<RunReport, 'fired' | 'sites'>): Injection[] {
    const last = fired.at(-1);
    const index = sites.findIndex(({ site }) => site === last?.site);
    const shared = last && !FAULTS[last.fault].stacks ? sites[index] : undefined;
    return [
      ...(shared ? this.at(shared).filter(({ fault }) => FAULTS[fault].stacks) : []),
      ...sites.slice(index + 1).flatMap((site) => this.at(site)),
    ];
  }

  /** In an order that does not depend on which run finished first. */
  all(): Injection[] {
    const unique = new Map([...this.#bySite.values()].flat().map((one) => [describeInjection(one), one]));
    return [...unique].toSorted(([a], [b]) => (a < b ? -1 : 1)).map(([, injection]) => injection);
  }
}
