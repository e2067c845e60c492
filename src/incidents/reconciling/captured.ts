// What Firebreak brings to a reconciliation: the captured writes of one tool.
import { currentReplicas, holdsLease } from '../../halts/replicas.ts';
import type { HaltReadServices } from '../../halts/services.ts';
import type { CapturedWrite, ServiceRecord } from '../../effects/pairing.ts';
import type { ReceiptReader } from '../../effects/receipts.ts';
import { outcomeOf } from '../../effects/repeats.ts';
import type { TraceEvent } from '../../policy/event.ts';
import { keyIdsIn } from '../../policy/keyring.ts';
import { readTracedAgents } from '../../store/trace-scope.ts';
import type { Window } from '../../store/traces.ts';
import { spanKey, writesIn } from '../../store/writes.ts';
import { agentsOf, type Incident } from '../incident.ts';
import { WindowWrites } from '../window-writes.ts';

/** The id that a purge leaves to a job's pseudonym. */
const NO_KEY = '000000';

export interface OwnWrites {
  writes: CapturedWrite[];
  /** Stand-ins for the records of reversed writes, which a service may have dropped from its list. */
  reversed: ServiceRecord[];
  /** The spans that capture alone takes for repeats. */
  repeats: Set<string>;
}

/** The review's writes of one tool up to a time, and the tries at the same acts from before its window. */
export async function ownWrites(
  services: HaltReadServices,
  incident: Incident,
  { tool, until, receiptOf }: { tool: string; until: number; receiptOf: ReceiptReader },
): Promise<OwnWrites> {
  const own: OwnWrites = { writes: [], reversed: [], repeats: new Set() };
  const earlier = new Map<string, TraceEvent>();
  const known = [NO_KEY, ...services.keyring.ids];
  const listed = await WindowWrites.open(services, incident);
  for (const agent of agentsOf(incident)) {
    const isWriting = (await currentReplicas(services.leases, agent)).some(
      (replica) => holdsLease(replica) && replica.writes_in_flight > 0,
    );
    for await (const page of listed.of(agent)) {
      for (const { captured, event, finding, reversal, verdict, effect } of page) {
        if (event.name !== tool || (finding !== 'unseen' && captured.started_at > until)) continue;
        const isReversed =
          reversal !== undefined && reversal.state !== 'failed' && reversal.state !== 'queued';
        if (isReversed) own.reversed.push(...standIn(event, receiptOf(event)));
        if (finding === 'unseen' || outcomeOf(captured) === 'failed') continue;
        if (verdict && verdict.repeat !== 'deduplicated') own.repeats.add(spanKey(captured));
        if (verdict && verdict.of.started_at < incident.windowStart)
          earlier.set(spanKey(verdict.of), verdict.of);
        const isForeign = [...keyIdsIn([captured.args, captured.work_id])].some((id) => !known.includes(id));
        own.writes.push({
          ...capturedAs('reviewed', captured, receiptOf),
          pairedWith: receiptOf(event),
          sameAs: verdict?.repeat === 'deduplicated' ? spanKey(verdict.of) : undefined,
          isUndecidable: captured.identity === undefined || isForeign || (isWriting && captured.unfinished),
          isExcused: isReversed || effect.disposition === 'no-effect' || effect.disposition === 'reversed',
        });
      }
    }
  }
  for (const event of earlier.values()) own.writes.push(capturedAs('earlier', event, receiptOf));
  return own;
}

/** Whether some record is not plainly that of one of these writes. */
export function leavesAny(writes: readonly CapturedWrite[], records: readonly ServiceRecord[]): boolean {
  const receipts = new Set(writes.map(({ receipt }) => receipt));
  return records.some((record) => !record.receipts.some((one) => receipts.has(one)));
}

/**
 * The writes of any agent in a period that are not among `own`, and that may have made one of these records.
 * @param read Whose writes are in `own`, and of what time.
 */
export async function otherWrites(
  { store }: HaltReadServices,
  own: readonly CapturedWrite[],
  records: readonly ServiceRecord[],
  { tool, period, receiptOf }: { tool: string; period: Window; receiptOf: ReceiptReader },
  read: Window & { agents: readonly string[] },
): Promise<CapturedWrite[]> {
  const earlier = new Set(own.flatMap(({ event, role }) => (role === 'earlier' ? [spanKey(event)] : [])));
  const identities = new Set(records.flatMap((record) => record.identities));
  const sides = [
    { ...period, until: read.since - 1 },
    { ...period, since: read.until + 1 },
  ];
  const mayHaveMadeOne = (event: TraceEvent): boolean =>
    event.name === tool &&
    identities.has(event.identity ?? '') &&
    outcomeOf(event) !== 'failed' &&
    !earlier.has(spanKey(event));
  const others: CapturedWrite[] = [];
  for (const agent of await readTracedAgents(store))
    for (const part of read.agents.includes(agent) ? sides : [period])
      for await (const page of writesIn(store, agent, part))
        for (const { event } of page)
          if (mayHaveMadeOne(event)) others.push(capturedAs('other', event, receiptOf));
  return others;
}

function capturedAs(role: CapturedWrite['role'], event: TraceEvent, receiptOf: ReceiptReader): CapturedWrite {
  return { event, role, receipt: outcomeOf(event) === 'ok' ? receiptOf(event) : undefined };
}

function standIn(event: TraceEvent, receipt: string | undefined): ServiceRecord[] {
  const identities = [event.identity, event.second_identity].filter((one) => one !== undefined);
  return receipt === undefined
    ? []
    : [{ event, receipts: [receipt], identities, at: undefined, isVoid: false, isReversed: true }];
}
