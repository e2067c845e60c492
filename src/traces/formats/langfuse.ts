import { z } from 'zod';
import { InputError } from '../../errors.ts';
import { isRecord, jsonOrText, valueAt } from '../../policy/data.ts';
import { failureOf, readSpan } from '../../policy/spans/conventions.ts';
import { type Found, Micros, parsed, type TraceFormat, VendorId } from './format.ts';

const Observation = z.looseObject({
  id: VendorId,
  traceId: VendorId,
  parentObservationId: z.string().nullish(),
  type: z.string(),
  name: z.string().nullish(),
  startTime: Micros,
  endTime: Micros.nullish(),
});

/** A trace downloaded from Langfuse or its API, a page of observations, or one row of a batch export. */
export const langfuse: TraceFormat = {
  name: 'Langfuse exports',
  recognizes: (record) => observationsIn(record) !== undefined,
  reader: () => ({ read: (record) => (observationsIn(record) ?? []).map(spanOf) }),
};

function observationsIn(record: unknown): unknown[] | undefined {
  if (!isRecord(record)) return undefined;
  if (isObservation(record)) return [record];
  if (Array.isArray(record.data) && record.data.some(isObservation)) return record.data;
  const observations = record.observations ?? valueAt(record, 'trace.observations');
  return Array.isArray(observations) ? observations : undefined;
}

function isObservation(row: unknown): boolean {
  return isRecord(row) && 'type' in row && ('traceId' in row || 'trace_id' in row) && 'id' in row;
}

function spanOf(row: unknown): Found {
  if (typeof row === 'string')
    return new InputError('a trace lists only the ids of its observations. Export the observations too');
  const observation = parsed(Observation, isRecord(row) && 'trace_id' in row ? camelCased(row) : row);
  if (observation instanceof InputError) return observation;

  const { type, startTime: start, endTime, level, statusMessage } = observation;
  const metadata = jsonOrText(observation.metadata);
  const original = jsonOrText(valueAt(metadata, 'attributes'));
  const usage = jsonOrText(observation.usageDetails) ?? observation.usage;
  // Langfuse keeps a span's own attributes in its metadata. Its columns fill in what those lack.
  const columns: Record<string, unknown> = {
    'langfuse.observation.type': type.toLowerCase(),
    'langfuse.observation.input': jsonOrText(observation.input),
    'langfuse.observation.output': jsonOrText(observation.output),
    'langfuse.observation.model.name': observation.model ?? observation.providedModelName,
    'langfuse.observation.prompt.version': observation.promptVersion || undefined,
    'gen_ai.usage.input_tokens': valueAt(usage, 'input'),
    'gen_ai.usage.output_tokens': valueAt(usage, 'output'),
    'firebreak.work_id': valueAt(metadata, 'work_id'),
  };
  const attribute = (key: string): unknown =>
    columns[key] ?? (isRecord(original) ? original[key] : undefined);
  const parentId = observation.parentObservationId || undefined;
  return {
    traceId: observation.traceId,
    spanId: observation.id,
    parentId,
    start,
    // An event is a point in time, so it has no end.
    end: endTime ?? (type === 'EVENT' || level === 'ERROR' ? start : undefined),
    failure: level === 'ERROR' ? failureOf(attribute, [statusMessage]) : undefined,
    ...readSpan({ name: observation.name ?? '', isRoot: parentId === undefined }, attribute),
  };
}

/** Blob storage exports name their columns in snake_case. */
function camelCased(row: Record<string, unknown>): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(row).map(([key, value]) => [
      key.replaceAll(/_(\w)/g, (_all, letter: string) => letter.toUpperCase()),
      value,
    ]),
  );
}
