import { InputError } from '../../errors.ts';
import { isRecord } from '../../data.ts';
import { EVENT_VERSION, TraceEvent } from '../../policy/event.ts';
import { parsed, type TraceFormat } from './format.ts';

/** What a guard and `traces export` write: one event a line. */
export const firebreak: TraceFormat = {
  name: 'Firebreak JSONL',
  recognizes: (record) => isRecord(record) && 'v' in record && 'span_id' in record,
  reader: () => ({ read: (record) => [readEvent(record)] }),
};

export function readEvent(record: unknown): TraceEvent | InputError {
  if (isRecord(record) && typeof record.v === 'number' && record.v > EVENT_VERSION)
    return new InputError('a newer Firebreak wrote this event. Upgrade this one to read it');
  return parsed(TraceEvent, record);
}
