import { sha256 } from '../digest.ts';
import type { TraceEvent } from './event.ts';

/** The job that a write belongs to, under each pseudonym key that its sender had. */
export type JobIds = Pick<TraceEvent, 'work_id' | 'second_work_id'>;

/** Whether a call is a write that was really sent. */
export function isSentWrite(event: TraceEvent): boolean {
  return event.effect === 'write' && event.refused === undefined && !event.input_required;
}

/** A tool that threw may have been cut off after the commit. Only a denial or its own result rules that out. */
export function mayHaveLanded(event: TraceEvent): boolean {
  return (
    isSentWrite(event) && (event.code === 'timeout' || (event.code !== 'denied' && !event.returned_failure))
  );
}

export function isDoneWrite(event: TraceEvent): boolean {
  return isSentWrite(event) && event.code === 'ok';
}

/**
 * A digest that is the same for all writes of one business act, done for one job: one for each pseudonym key,
 * and none for a write with no identity.
 * @param ofTrace An imported trace may name its job on the root span alone. With no job, the trace is the job.
 */
export function actsOf(write: TraceEvent, ofTrace: JobIds = {}): string[] {
  const { work_id, second_work_id } = write.work_id === undefined ? ofTrace : write;
  return [
    [write.identity, work_id ?? write.trace_id],
    [write.second_identity, work_id === undefined ? write.trace_id : second_work_id],
  ].flatMap(([identity, job]) =>
    identity && job ? [sha256([write.agent, write.name, identity, job].join('\n')).slice(0, 32)] : [],
  );
}
