import { type Diagram, diagramOf } from '../../chaos/reports/diagram.ts';
import { describeSchedule } from '../../chaos/schedule.ts';
import type { ScenarioRun } from '../../datasets/case.ts';
import { draftFromSchedule } from '../../datasets/drafts.ts';
import { Night } from '../../datasets/night.ts';
import { type CaseSummary, summaryOf } from '../../datasets/review.ts';
import { digest } from '../../digest.ts';
import { NotFoundError } from '../../errors.ts';
import { audit } from '../../store/audit.ts';
import { readCaseRow } from '../../store/cases.ts';
import { write } from '../../store/database.ts';
import { findNight, listNights, putNight } from '../../store/nights.ts';
import type { NightRow } from '../../store/tables.ts';
import type { Verdict } from '../../verdict.ts';
import type { Services } from '../context.ts';
import { MIB, route } from '../route.ts';

export interface NightSummary {
  id: string;
  publishedAt: number;
  publishedBy: string;
  verdict: Verdict;
  /** Broken invariants and failed tests. */
  findingCount: number;
}

export interface NightFinding {
  name: string;
  invariant: string;
  /** Its schedule, in words. */
  faults: string;
  advice: string;
  diagram: Diagram;
  /** What to send to `POST cases`, and the case if that has been done. */
  run: ScenarioRun;
  case: CaseSummary | null;
}

export const nightRoutes = [
  route('POST nights', {
    summary: "Publish a nightly run's summary",
    right: 'cases.add',
    body: Night,
    maxBodyBytes: 16 * MIB,
    statuses: [201],
    async handle({ services, caller, body }) {
      const id = `night-${digest(body).slice(0, 10)}`;
      await write(services.store, async (tx) => {
        await putNight(tx, {
          id,
          published_at: Date.now(),
          published_by: caller.name,
          verdict: body.verdict,
          findings: body.findings.length + body.failures.length,
          body: JSON.stringify(body),
        });
        await audit(tx, { actor: caller.name, action: 'nights.publish', object: id });
      });
      return { id };
    },
  }),
  route('GET nights', {
    summary: 'List the published nights, newest first',
    right: 'cases.read',
    handle: async ({ services }) => ({ nights: (await listNights(services.store)).map(nightSummaryOf) }),
  }),
  route('GET nights/:id', {
    summary: 'Read a night, with a diagram and the case of each finding',
    right: 'cases.read',
    async handle({ services, params }) {
      const row = await findNight(services.store, params.id);
      if (!row) throw new NotFoundError('There is no night with that id.');
      const night = Night.parse(JSON.parse(row.body));
      const findings = await Promise.all(night.findings.map((finding) => findingOf(services, finding)));
      return { ...night, ...nightSummaryOf(row), findings };
    },
  }),
];

function nightSummaryOf(row: Omit<NightRow, 'body'>): NightSummary {
  const { id, published_at: publishedAt, published_by: publishedBy, verdict, findings: findingCount } = row;
  return { id, publishedAt, publishedBy, verdict, findingCount };
}

async function findingOf(
  { project, store }: Services,
  { name, scenario, invariant, schedule, advice, sequence }: Night['findings'][number],
): Promise<NightFinding> {
  const run: ScenarioRun = { kind: 'scenario', scenario, schedule: [...schedule] };
  const filed = await readCaseRow(store, draftFromSchedule(project.config, run, {}, { invariant }).id);
  return {
    name,
    invariant,
    faults: describeSchedule(schedule),
    advice,
    diagram: diagramOf(sequence),
    run,
    case: filed ? summaryOf(filed) : null,
  };
}
