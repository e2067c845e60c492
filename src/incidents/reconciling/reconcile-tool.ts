// One tool's writes against its service's records: read both, match them, keep what was found, and settle claims.
import { settleWrites } from '../../claims/settle.ts';
import { Records, type ToolConfig } from '../../config/tools.ts';
import { type Counts, match, type Settlement } from '../../effects/matching.ts';
import type { ServiceRecord } from '../../effects/pairing.ts';
import { exported } from '../../effects/records/export-file.ts';
import { listing } from '../../effects/records/listing.ts';
import { RecordProjector } from '../../effects/records/projection.ts';
import { CutShort, type RecordSource } from '../../effects/records/source.ts';
import { outcomeOf } from '../../effects/repeats.ts';
import { judgingOf } from '../../effects/stored-repeats.ts';
import { InputError } from '../../errors.ts';
import { waitUntil } from '../../plugin/retries.ts';
import type { TraceEvent } from '../../policy/event.ts';
import { ALL_TIME } from '../../store/trace-scope.ts';
import { UNIT_MS } from '../../time.ts';
import { figure } from '../../wording.ts';
import { awaitDelivery } from '../delivery.ts';
import { agentsOf, type Incident } from '../incident.ts';
import type { Services } from '../services.ts';
import { leavesAny, otherWrites, ownWrites } from './captured.ts';
import { keepFindings } from './keep.ts';

const MAX_RECORDS = 500_000;
/** A write may begin this long before its record is made. */
const LONGEST_WRITE_MS = 15 * UNIT_MS.m;

export interface ExportFile {
  text: string;
  /** It cannot speak for any time after this. */
  savedAt: number;
}

/** With no `counts`, the records were cut short, and `missing` says how. */
export interface ToolReconciliation {
  tool: string;
  counts: Counts | null;
  missing: string[];
}

export async function reconcileTool(
  services: Services,
  incident: Incident,
  [name, tool]: [string, ToolConfig],
  file?: ExportFile,
): Promise<ToolReconciliation> {
  const { project, keyring } = services;
  const records = tool.records ?? Records.parse({});
  const agents = agentsOf(incident);
  const until = Math.min(incident.windowEnd ?? Infinity, file?.savedAt ?? Infinity, Date.now());
  if (file && until < incident.windowStart)
    throw new InputError(`The export of ${name} was saved before the window began.`);
  const window = { since: incident.windowStart, until };
  const deliveredTo = (time: number): Promise<unknown> =>
    Promise.all(agents.map((agent) => awaitDelivery(services, agent, time)));
  const settings = {
    policy: project.config,
    keyring,
    agent: agents[0] ?? '',
    name,
    tool,
    records,
    otherwiseAt: until,
  };
  const projector = new RecordProjector(settings);
  const { receiptOf } = projector;

  await deliveredTo(until);
  const own = await ownWrites(services, incident, { tool: name, until, receiptOf });
  const lastEnd = own.writes.reduce((last, { event }) => Math.max(last, endOf(event)), 0);
  // A write that capture lost may be from the window's last moment.
  const dueAt = Math.min(Math.max(lastEnd, incident.windowEnd ?? 0), Date.now()) + records.lag;
  if (!file) await waitUntil(dueAt);
  const readAt = Date.now();
  /** A write that ended after this may have a record that is yet to be listed. */
  const listedTo = (file ? Math.min(file.savedAt, readAt) : Math.max(dueAt, readAt)) - records.lag;
  for (const write of own.writes) write.isTooRecent = endOf(write.event) > listedTo;
  const period = {
    // A spreadsheet drops the seconds of a time.
    since: Math.max(0, window.since - records.lag - (file ? UNIT_MS.m : 0)),
    until: Math.min(Math.max(until, lastEnd) + records.lag, readAt),
  };

  let listed: ServiceRecord[];
  try {
    const source = file
      ? exported(file.text, records, projector.needed)
      : listing({ ...records, url: records.url ?? '' }, period, project.root);
    listed = await readAll(source, projector);
  } catch (error) {
    if (!(error instanceof CutShort || error instanceof InputError)) throw error;
    if (file && error instanceof InputError) throw new InputError(`The export of ${name}: ${error.message}`);
    const sentence = `The records of ${name} were cut short, so they settle nothing. ${error.message}`;
    return { tool: name, counts: null, missing: [sentence] };
  }

  const writes = own.writes;
  if (leavesAny(writes, listed)) {
    // Records that give no time may be from any, up to this moment.
    await deliveredTo(records.time ? period.until : Date.now());
    const around = records.time
      ? { ...period, since: Math.max(0, period.since - LONGEST_WRITE_MS) }
      : ALL_TIME;
    const sought = { tool: name, period: around, receiptOf };
    for (const other of await otherWrites(services, writes, listed, sought, { ...window, agents }))
      writes.push(other);
  }
  const rules = judgingOf(services);
  const { settlements, problems, ...counts } = match(writes, [...listed, ...own.reversed], {
    tool: name,
    window,
    period,
    rules,
  });
  const reading = {
    since: window.since,
    until: Math.min(until, listedTo),
    incident_id: incident.id,
    tool: name,
    source: file ? 'file' : 'records',
    read_at: readAt,
    records: counts.records,
    problems: JSON.stringify(problems),
  } as const;
  await keepFindings(services, reading, settlements, own.repeats);
  await settleClaims(services, incident, settlements);
  return { tool: name, counts, missing: problems };
}

async function readAll(source: RecordSource, projector: RecordProjector): Promise<ServiceRecord[]> {
  const records: ServiceRecord[] = [];
  for await (const page of source) {
    if (records.length + page.length > MAX_RECORDS)
      throw new CutShort(`There are more than the limit of ${figure(MAX_RECORDS)}.`);
    for (const raw of page) records.push(projector.project(raw));
  }
  const [lacking] = projector.neverMet;
  if (lacking !== undefined)
    throw new InputError(`no record has "${lacking}". Check \`records\` in firebreak.yaml.`);
  return records;
}

/** A `once` claim waits on an unknown outcome, and the records have just told it. */
async function settleClaims(
  { leases }: Services,
  { id }: Incident,
  settlements: readonly Settlement[],
): Promise<void> {
  const unknown = settlements.filter(({ write }) => outcomeOf(write) === 'unknown');
  const found = (kind: Settlement['finding']): TraceEvent[] =>
    unknown.flatMap(({ write, finding }) => (finding === kind ? [write] : []));
  await settleWrites(leases, found('found'), 'happened', id);
  await settleWrites(leases, found('no-effect'), 'not-happened', id);
}

function endOf({ started_at, duration_ms = 0 }: TraceEvent): number {
  return started_at + duration_ms;
}
