import { InputError } from '../../errors.ts';
import { describeRejection, TraceEvent } from '../../policy/event.ts';
import { isRecord } from '../../policy/projection.ts';
import type { TraceFormat } from './format.ts';

export const firebreak: TraceFormat = {
  name: 'Firebreak JSONL',
  recognizes: (record) => isRecord(record) && 'v' in record && 'span_id' in record,
  toEvents(record, builder) {
    const event = TraceEvent.safeParse(record);
    if (!event.success) throw new InputError(describeRejection(event.error));
    return [builder.admit(event.data)];
  },
};
