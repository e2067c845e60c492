import { z } from 'zod';
import { Name } from '../names.ts';
import { Code } from '../policy/event.ts';
import type { Sensitivity } from '../policy/policy.ts';
import { tracesWithAgent } from '../store/ids.ts';
import { listTraces, rankOf, readEvents, type TraceSummary } from '../store/traces.ts';
import { FindingKind } from './console/trace-findings.ts';
import { type Waterfall, waterfallOf } from './console/waterfall.ts';
import type { Services } from './context.ts';

const PAGE_TRACES = 500;
/** One request looks no further. Its answer says where to go on. */
const MAX_PASSED_OVER = 50_000;
const MAX_EXAMINED = 2000;

const Time = z.coerce.number<number | string>().int().min(0);

export const TraceSearch = z.object({
  agent: Name.optional(),
  since: Time.optional().describe('Traces that began at or after this time.'),
  until: Time.optional().describe('Traces that began at or before this time.'),
  tool: z.string().min(1).max(256).optional(),
  outcome: z.enum([...Code.options, 'unfinished']).optional(),
  finding: z.enum([...FindingKind.options, 'any']).optional(),
  view: z.literal('findings').optional().describe("Give each trace's `outcome` and `findings`."),
});
export type TraceSearch = z.infer<typeof TraceSearch>;

export interface ListedTrace extends TraceSummary {
  outcome?: Waterfall['outcome'];
  findings?: FindingKind[];
}

interface Found {
  traces: ListedTrace[];
  /** Those of the agent and the time that are above the reader's class. What they hold is not looked at. */
  withheld: number;
  /** The last trace that was looked at, unless there is no older one. */
  last: TraceSummary | undefined;
}

/** The newest traces that fit a search. */
export async function searchTraces(
  services: Services,
  search: TraceSearch & { limit: number; after?: Pick<TraceSummary, 'startedAt' | 'id'> | undefined },
  ceiling: Sensitivity,
): Promise<Found> {
  const { agent, since = 0, until = Infinity, tool, outcome, finding, view, limit } = search;
  const needsEvents = (tool ?? outcome ?? finding ?? view) !== undefined;
  const found: Found = { traces: [], withheld: 0, last: undefined };
  let [examined, passedOver] = [0, 0];
  const size = agent === undefined && !needsEvents ? Math.min(PAGE_TRACES, limit + 1) : PAGE_TRACES;
  let after = search.after ?? (until < Infinity ? { startedAt: until + 1, id: '' } : undefined);
  do {
    const page = await listTraces(services.store, size, 'restricted', after);
    const ids = page.map(({ id }) => id);
    const ofAgent = agent === undefined ? new Set(ids) : await tracesWithAgent(services.store, agent, ids);
    for (const trace of page) {
      if (trace.startedAt < since) return { ...found, last: undefined };
      if (found.traces.length === limit || examined === MAX_EXAMINED || passedOver === MAX_PASSED_OVER)
        return found;
      found.last = trace;
      if (!ofAgent.has(trace.id) || trace.startedAt > until) passedOver++;
      else if (rankOf(trace.sensitivity) > rankOf(ceiling)) found.withheld++;
      else if (!needsEvents) found.traces.push(trace);
      else {
        examined++;
        found.traces.push(...(await ifItFits(services, trace, search)));
      }
    }
    after = page[size - 1];
  } while (after);
  return { ...found, last: undefined };
}

async function ifItFits(
  services: Services,
  trace: TraceSummary,
  { tool, outcome, finding }: TraceSearch,
): Promise<ListedTrace[]> {
  const events = await readEvents(services.store, { ids: [trace.id] });
  if (tool !== undefined) {
    // An undeclared tool's name is stored as a pseudonym.
    const names = [tool, ...services.keyring.allPseudonyms(tool)];
    if (!events.some(({ kind, name }) => kind === 'tool' && names.includes(name))) return [];
  }
  const waterfall = await waterfallOf(services, events);
  const findings = [...new Set(waterfall.findings.map(({ kind }) => kind))];
  const hasFinding = finding === 'any' ? findings.length > 0 : !finding || findings.includes(finding);
  return hasFinding && (outcome ?? waterfall.outcome) === waterfall.outcome
    ? [{ ...trace, outcome: waterfall.outcome, findings }]
    : [];
}
