import type { TraceEvent } from './event.ts';

/** Whether a call is a write that was really sent. */
export function isSentWrite(event: TraceEvent): boolean {
  return event.effect === 'write' && event.refused === undefined;
}

/** A tool that threw may have been cut off after the commit. Only a denial or its own result rules that out. */
export function mayHaveLanded(event: TraceEvent): boolean {
  return isSentWrite(event) && event.code !== 'denied' && !event.returned_failure;
}

export function isDoneWrite(event: TraceEvent): boolean {
  return isSentWrite(event) && event.code === 'ok';
}

/** Writes with the same key are one business act, done for one job. */
export function actKey(write: TraceEvent, acrossTraces = false): string | undefined {
  const job = acrossTraces ? '' : (write.work_id ?? write.trace_id);
  return write.identity && [write.agent, write.name, write.identity, job].join('\n');
}
