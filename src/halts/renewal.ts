import type { LeaseGrant, LeaseRequest } from '../policy/halt.ts';
import type { LeaseWriting } from '../store/leases.ts';
import type { ReplicaRow } from '../store/halt-tables.ts';
import { haltsEveryWrite, readHalts } from '../store/halts.ts';
import { findReplicas, putReplicas, raiseBeat } from '../store/replicas.ts';
import { merged, parsePeriods, type Period, without } from './periods.ts';

/** The answer that a request is about to get, and when. */
interface Moment extends LeaseGrant {
  beat: number;
  now: number;
}

/**
 * Records requests for one agent's lease, and gives their answer. Each must be stored before it is answered, or a
 * halt could miss the replica. It reads and writes the rows of these replicas, and of no other.
 */
export async function renewLeases(
  tx: LeaseWriting,
  agent: string,
  requests: readonly LeaseRequest[],
  leaseMs: number,
): Promise<LeaseGrant> {
  const now = Date.now();
  const { epoch, beat } = await raiseBeat(tx, agent, requests.some(({ capture }) => capture) ? now : null);
  const grant = { epoch, halts: (await readHalts(tx, agent)).map(({ scope }) => scope), leaseMs };
  const names = requests.map(({ replica }) => replica);
  const known = await findReplicas(tx, agent, names);
  const rows = new Map(known.map((row) => [row.name, row]));
  for (const request of requests) {
    const before = rows.get(request.replica);
    // A poll that was overtaken by the goodbye must not bring the replica back.
    if (before && before.left_at !== null) continue;
    rows.set(request.replica, renewed(before, request, { ...grant, beat, now }));
  }
  await putReplicas(tx, agent, [...rows.values()]);
  return grant;
}

/** The last period in which a replica was known to obey a halt of every write. */
export function haltedPeriod({
  halted_since,
  halted_until,
}: Pick<ReplicaRow, 'halted_since' | 'halted_until'>): Period | undefined {
  return halted_since === null ? undefined : { since: halted_since, until: halted_until ?? Infinity };
}

function renewed(before: ReplicaRow | undefined, request: LeaseRequest, moment: Moment): ReplicaRow {
  const { epoch, beat, now, leaseMs } = moment;
  return {
    agent: request.agent,
    name: request.replica,
    // An epoch that this store never gave out is another store's, and acknowledges nothing here.
    epoch: request.epoch !== null && request.epoch > epoch ? 0 : request.epoch,
    mode: request.mode,
    when_unreachable: request.whenUnreachable,
    writes_in_flight: request.writesInFlight,
    unnamed_calls: request.unnamedCalls ?? 0,
    prompt_version: request.promptVersion ?? null,
    prompt_versions: request.promptVersions ? JSON.stringify(request.promptVersions) : null,
    release: request.release ?? null,
    pid_space: request.process?.space ?? null,
    pid: request.process?.pid ?? null,
    joined_beat: before?.joined_beat ?? beat,
    joined_epoch: before?.joined_epoch ?? epoch,
    joined_at: before?.joined_at ?? now,
    heard_beat: beat,
    // Its last answer may have been lost, so an earlier and longer lease may be the one that it holds.
    lease_ms: before && before.heard_beat > 0 ? Math.max(before.lease_ms, leaseMs) : leaseMs,
    lease_until: request.leaving ? now : now + leaseMs,
    ended_epoch: request.leaving ? epoch : null,
    left_at: request.leaving ? now : null,
    gone: null,
    gone_at: null,
    stated_by: null,
    reason_id: null,
    ...delivery(before, request, now),
    ...obedience(before, request, moment),
  };
}

function delivery(
  before: ReplicaRow | undefined,
  { capture, epoch, mode }: LeaseRequest,
  now: number,
): Pick<ReplicaRow, 'reports_capture' | 'key_id' | 'delivered_until' | 'lost_events' | 'losses'> {
  const lost = capture?.lost ?? 0;
  const couldHaveWritten = epoch !== null || mode === 'observe';
  let losses = before?.losses ?? '[]';
  if (lost > (before?.lost_events ?? 0) && couldHaveWritten) {
    const period = { since: before?.delivered_until ?? 0, until: now + 1 };
    losses = JSON.stringify(
      merged([...parsePeriods(losses), ...without(period, before && haltedPeriod(before))]),
    );
  }
  const waitedMs = capture?.undeliveredForMs ?? null;
  return {
    reports_capture: capture ? 1 : 0,
    key_id: capture?.keyId ?? null,
    delivered_until: waitedMs === null ? now : Math.max(0, now - waitedMs - 1),
    lost_events: Math.max(lost, before?.lost_events ?? 0),
    losses,
  };
}

function obedience(
  before: ReplicaRow | undefined,
  request: LeaseRequest,
  { epoch, halts, now }: Moment,
): Pick<ReplicaRow, 'halted_since' | 'halted_until'> {
  const { halted_since = null, halted_until = null } = before ?? {};
  const wasHalted = halted_since !== null && halted_until === null;
  if (request.mode !== 'enforce' || !haltsEveryWrite(halts))
    return { halted_since, halted_until: wasHalted ? now : halted_until };
  // One that has had no answer yet has no lease either, and this answer halts it.
  const knows = request.epoch === epoch || (!before && request.epoch === null);
  return knows && !wasHalted ? { halted_since: now, halted_until: null } : { halted_since, halted_until };
}
