import assert from 'node:assert';
import { parseOrThrow } from '../../config/problems.ts';
import { InputError } from '../../errors.ts';
import { comparable } from '../../guard/replay/recording.ts';
import { durationOf, type TraceEvent } from '../../policy/event.ts';
import { describeGap, gapsOf } from '../../policy/gaps.ts';
import { Name } from '../../names.ts';
import type { Purpose } from '../../roles.ts';
import type { ApiClient, Body } from '../../server/api-client.ts';
import { treeOf } from '../../traces/tree.ts';
import { count, formatDuration, inert, timestamp } from '../../wording.ts';
import { withApi } from '../api.ts';
import { momentSince } from '../flags.ts';
import { columns, type JsonFlag, mark, print, tell } from '../output.ts';

const MAX_INDENT = 20;

export interface ReadFlags extends JsonFlag {
  purpose: Purpose;
}

export interface SelectionFlags extends ReadFlags {
  since?: string;
  agent?: string;
}

export async function list({
  limit,
  after,
  purpose,
  ...flags
}: ReadFlags & { limit: string; after?: string }): Promise<void> {
  const answer = await withApi((api) => api('GET traces', { query: { limit, after, purpose } }));
  print(flags, answer, () =>
    answer.traces.length === 0
      ? 'There are no traces yet. Add some with `firebreak traces import FILE`.'
      : columns([
          ['TRACE', 'AGENT', 'STARTED', 'EVENTS'],
          ...answer.traces.map(({ id, agent, startedAt, events }) => [
            id,
            agent,
            timestamp(startedAt),
            String(events),
          ]),
        ]),
  );
  tellWithheld(answer.withheld);
  if (answer.next && !flags.json) tell(`There are older traces. Go on with --after ${answer.next}.`);
}

export async function show(id: string, flags: ReadFlags): Promise<void> {
  const answer = await withApi((api) => fetchTrace(api, id, flags));
  print(flags, answer, () => [
    ...treeLines(answer.events),
    ...gapsOf(answer.events).map((gap) => `${mark('inconclusive')} Gap: ${describeGap(gap)}.`),
  ]);
}

export async function fetchTrace(
  api: ApiClient,
  id: string,
  { purpose, evidence }: ReadFlags & { evidence?: string },
): Promise<{ events: TraceEvent[] }> {
  if (evidence !== undefined)
    return api('GET incidents/:id/evidence/:trace', { params: { id: evidence, trace: traceIdOf(id) } });
  const trace = await api('GET traces/:id', { params: { id: traceIdOf(id) }, query: { purpose } });
  assert('events' in trace);
  return trace;
}

/** Vendors show a trace id as a UUID, which is stored without its dashes. */
function traceIdOf(typed: string): string {
  const digits = typed.replaceAll('-', '').toLowerCase();
  if (/^[0-9a-f]{4,32}$/.test(digits)) return digits;
  throw new InputError(
    'A trace id must be 32 hex digits or a UUID, or its first 4 or more. `firebreak traces list` shows the ids.',
  );
}

/** The traces that a command's arguments and flags name. */
export function selectionOf(ids: string[], flags: SelectionFlags): Body<'POST traces/export'> {
  return {
    ids: ids.length > 0 ? ids.map(traceIdOf) : undefined,
    agent: parseOrThrow(Name.optional(), flags.agent, '--agent'),
    since: momentSince(flags.since),
  };
}

/** An answer that lacks some traces must not pass for a whole one. */
export function tellWithheld(traces = 0): void {
  if (traces > 0) tell(`Left out: ${count(traces, 'trace')} of a class that your role may not read.`);
}

/** A trace as a tree, one span a line. */
export function treeLines(events: readonly TraceEvent[]): string[] {
  return columns(
    treeOf(events).map(({ event, depth }) => [
      `${'  '.repeat(Math.min(depth, MAX_INDENT))}${event.effect ?? event.kind} ${inert(event.name)}`,
      outcomeOf(event),
      lengthOf(event),
      inert(detailOf(event)),
    ]),
  );
}

function lengthOf(event: TraceEvent): string {
  const ms = durationOf(event);
  return ms === undefined ? 'unknown' : formatDuration(ms);
}

function outcomeOf({ refused, unfinished, unplaced, code, retry_count }: TraceEvent): string {
  if (unplaced) return 'unreadable';
  const outcome = refused ? `refused (${refused})` : unfinished ? 'unfinished' : code;
  return retry_count ? `${outcome} (retry ${retry_count})` : outcome;
}

function detailOf({ kind, args, result, dropped, asked, model_version, prompt_version }: TraceEvent): string {
  if (kind === 'stage') return '';
  if (kind === 'model')
    return [model_version, asked?.length ? `asked for ${asked.join(', ')}` : ''].filter(Boolean).join(' ');
  return [
    `${comparable(args)} → ${comparable(result)}`,
    ...(kind === 'run' && prompt_version ? [`prompt ${prompt_version}`] : []),
    ...(dropped.length > 0 ? [`dropped ${dropped.join(', ')}`] : []),
  ].join('  ');
}
