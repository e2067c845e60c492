import { withRunner } from '../../src/chaos/runners/index.ts';

/** What each schedule breaks, as advice by invariant. A schedule is a list of `fault at site`, or just one. */
export function judged(scenario, ...schedules: (string | string[])[]) {
  return withRunner(scenario, { workers: 1 }, async (runner) => {
    const verdicts: Record<string, string>[] = [];
    for (const schedule of schedules) {
      const injections = [schedule].flat().map((line) => {
        const [, fault, site, when] = /^(\S+) at (.+?)(?: \((.+)\))?$/.exec(line);
        return { fault, site, when };
      });
      const { broken, fired } = await runner.run(injections);
      if (fired.length < injections.length) throw new Error(`Not all of this fired: ${String(schedule)}`);
      verdicts.push(Object.fromEntries(broken.map(({ invariant, advice }) => [invariant, advice])));
    }
    return verdicts;
  });
}

/** The names of the invariants that each schedule breaks. */
export async function brokenBy(scenario, ...schedules: (string | string[])[]) {
  return (await judged(scenario, ...schedules)).map((verdict) => Object.keys(verdict).join());
}
