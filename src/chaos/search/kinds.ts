// Faults after which the agent behaves alike, and the ledger is alike, are one kind.
import { digest } from '../../digest.ts';
import { type FaultName, FAULTS } from '../faults/index.ts';
import type { RunReport, Site } from '../runners/runner.ts';
import { END, type Injection, type Schedule } from '../schedule.ts';
import type { Step } from './conduct.ts';

/** A schedule that has been run, and that a further fault can follow. */
export interface Stem {
  fired: Schedule;
  kind: string;
  sites: Site[];
  /** The calls that only its faults brought about, such as a retry. At any other, the agent is back on its clean path. */
  detour: string[];
  pods: number;
}

/** @param faults All that the search injects. */
export function stemOf(report: RunReport, clean: RunReport, faults: readonly FaultName[]): Stem {
  const { fired, sites, ending, conduct: { calls, commits } = { calls: [], commits: [] } } = report;
  const reads = new Set(sites.filter(({ effect }) => effect === 'read').map(({ site }) => site));
  const pods = new Set(calls.map(({ pod }) => pod)).size;
  // A new pod goes over the job again, so all that tells one restart from another is which writes came before it.
  const telling = pods > 1 ? calls.filter(({ site }) => !reads.has(site)) : calls;
  const behaviour = telling.map(({ site, pod, request, handling }) => [
    pod,
    request,
    reads.has(site) || handling,
  ]);
  const mayHalt = faults.some((fault) => FAULTS[fault].stacks);
  const marks = fired.map(({ site, fault }) =>
    leavesUnseenMark(fault, mayHalt) ? [site, fault] : pods > 1 || site,
  );
  const cleanTurns = new Set(turnsOf(clean.conduct?.calls ?? []));
  const turns = turnsOf(calls);
  const detour = calls.filter(
    (_call, at) => !cleanTurns.has(turns[at] ?? '') || calls[at - 1]?.site === fired.at(-1)?.site,
  );
  return {
    fired,
    kind: digest([marks, behaviour, commits, ending]).slice(0, 16),
    sites,
    detour: detour.map(({ site }) => site),
    pods,
  };
}

/** A halt, say, changes what may follow whatever the agent does. So does losing the folder that a halt is kept in. */
function leavesUnseenMark(fault: FaultName, mayHalt: boolean): boolean {
  const { needs, choice } = FAULTS[fault];
  return needs !== undefined || choice !== undefined || (mayHalt && FAULTS[fault].variantsAt(END).length > 0);
}

/** Each call's route, with that of the call which its pod made before. */
function turnsOf(calls: readonly Step[]): string[] {
  const last = new Map<string, string>();
  return calls.map(({ site, pod }) => {
    const turn = `${last.get(pod)} > ${routeOf(site)}`;
    last.set(pod, routeOf(site));
    return turn;
  });
}

function routeOf(site: string): string {
  return site.replace(/ #\d+$/, '');
}

/** The kind of the schedule that adds a fault to a stem, told before it is run. */
export type KindOf = (stem: Stem, site: Site, injection: Injection) => string;

/**
 * Two faults are taken to be alike at a route if, injected alone, they were of one kind at each of its calls.
 * @param singles The runs with one fault.
 */
export function kindsFrom(singles: readonly Stem[]): KindOf {
  const nameOf = ({ site, fault, when }: Injection): string => `${routeOf(site)} ${fault} ${when}`;
  const seen = new Map<string, string[]>();
  for (const { fired, kind } of singles)
    for (const name of fired.map(nameOf)) seen.set(name, [...(seen.get(name) ?? []), kind]);
  const effects = new Map([...seen].map(([name, kinds]) => [name, digest(kinds.toSorted()).slice(0, 16)]));

  return (stem, { site, effect }, injection) => {
    // A read on the clean path shows little of how the agent got there. A write is always worth the run.
    const hasRejoined = effect === 'read' && !stem.detour.includes(site) && !FAULTS[injection.fault].stacks;
    const name = nameOf(injection);
    return `${hasRejoined ? stem.pods : stem.kind} ${site} ${effects.get(name) ?? name}`;
  };
}
