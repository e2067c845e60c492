import { z } from 'zod';
import { InputError } from '../../errors.ts';
import { isRecord, jsonOrText, scalarText, valueAt } from '../../data.ts';
import { type Attributes, failureOf, readSpan, readToolSpan } from '../../policy/spans/conventions.ts';
import { isPythonCall, toolMessageIn } from '../../policy/spans/tool-data.ts';
import { signInStep, signInTurn } from './call-signs.ts';
import { EndMicros, type Found, Micros, parsedSpan, type TraceFormat, VendorId } from './format.ts';

const Observation = z.looseObject({
  id: VendorId,
  traceId: VendorId,
  parentObservationId: z.string().nullish(),
  type: z.string().toUpperCase(),
  name: z.string().nullish(),
  startTime: Micros,
  endTime: EndMicros,
});
type Observation = z.infer<typeof Observation>;

const NEVER_TOOLS = new Set(['EVENT', 'AGENT', 'CHAIN', 'RETRIEVER', 'EVALUATOR', 'GUARDRAIL']);
/** The steps that LangChain and LangGraph run inside a node, beside its tools. */
const PLUMBING = /^(Runnable|Channel|Branch|_)|(PromptTemplate|Parser|Retriever)$/;

/** A trace downloaded from Langfuse or its API, a page of observations or of traces, or one row of a batch export. */
export const langfuse: TraceFormat = {
  name: 'Langfuse exports',
  recognizes: (record) => observationsIn(record) !== undefined,
  reader: () => ({ read: (record) => (observationsIn(record) ?? []).map(spanOf) }),
};

function observationsIn(record: unknown): unknown[] | undefined {
  if (!isRecord(record)) return undefined;
  if (isObservation(record)) return [record];
  if (Array.isArray(record.data) && record.data.some(isObservation)) return record.data;
  const traces = Array.isArray(record.data) ? record.data.filter(isRecord) : [];
  if (traces.some((trace) => 'observations' in trace))
    return traces.flatMap(({ id, observations }) => ofTrace([observations ?? []].flat(), id));
  const observations = record.observations ?? valueAt(record, 'trace.observations');
  return Array.isArray(observations)
    ? ofTrace(observations, valueAt(record, 'trace.id') ?? record.id)
    : undefined;
}

function ofTrace(observations: unknown[], traceId: unknown): unknown[] {
  return observations.map((row) => (isRecord(row) && !isObservation(row) ? { traceId, ...row } : row));
}

function isObservation(row: unknown): boolean {
  return isRecord(row) && 'type' in row && ('traceId' in row || 'trace_id' in row) && 'id' in row;
}

function spanOf(row: unknown): Found {
  if (typeof row === 'string')
    return new InputError('a trace lists only the ids of its observations. Export the observations too');
  const fields = isRecord(row) && 'trace_id' in row ? camelCased(row) : row;
  const observation = parsedSpan(Observation, fields, valueAt(fields, 'traceId'), valueAt(fields, 'id'));
  if (observation instanceof InputError) return observation;

  const { type, startTime: start, endTime, statusMessage } = observation;
  const metadata = metadataOf(observation);
  const [input, output] = [jsonOrText(observation.input), jsonOrText(observation.output)];
  const usage = jsonOrText(observation.usageDetails) ?? observation.usage;
  // Langfuse keeps a span's own attributes in its metadata. Its columns fill in what those lack.
  const columns: Record<string, unknown> = {
    'langfuse.observation.type': type.toLowerCase(),
    'langfuse.observation.input': input,
    'langfuse.observation.output': output,
    'langfuse.observation.model.name': observation.model ?? observation.providedModelName,
    'langfuse.observation.prompt.version': observation.promptVersion || undefined,
    'gen_ai.usage.input_tokens': valueAt(usage, 'input'),
    'gen_ai.usage.output_tokens': valueAt(usage, 'output'),
    'firebreak.work_id': metadata('work_id'),
  };
  const attribute = (key: string): unknown => columns[key] ?? metadata(`attributes.${key}`);
  const parentId = observation.parentObservationId || undefined;
  const name = observation.name ?? '';
  const origin = `${scalarText(metadata('scope.name'))} ${scalarText(metadata('resourceAttributes.service.name'))}`;
  const facts = { name, origin, isRoot: parentId === undefined };
  const hasFailed = scalarText(observation.level)?.toUpperCase() === 'ERROR';

  const content = readSpan(facts, attribute);
  const isPlain = !NEVER_TOOLS.has(type) && content.call.kind !== 'tool' && content.call.kind !== 'model';
  const likeness = isPlain
    ? toolLikeness(name, metadata, { input, output, hasResult: !hasFailed && endTime !== undefined })
    : 'none';
  return {
    traceId: observation.traceId,
    spanId: observation.id,
    parentId,
    start,
    // An event is a point in time, so it has no end.
    end: endTime ?? (type === 'EVENT' || hasFailed ? start : undefined),
    untimed: endTime === undefined && hasFailed,
    failure: hasFailed ? failureOf(attribute, [statusMessage]) : undefined,
    ...(likeness === 'sure' ? readToolSpan(facts, attribute) : content),
    asTool: likeness === 'if declared' ? readToolSpan(facts, attribute) : undefined,
    sign: isPlain
      ? signInStep(name, [], attribute)
      : content.call.kind === 'model'
        ? signInTurn(attribute)
        : undefined,
  };
}

/** Langfuse's LangChain handlers long filed a tool's run as a plain span, and `@observe` does so by default. */
function toolLikeness(
  name: string,
  metadata: Attributes,
  { input, output, hasResult }: { input: unknown; output: unknown; hasResult: boolean },
): 'sure' | 'if declared' | 'none' {
  const node = metadata('langgraph_node');
  if (name === node || PLUMBING.test(name)) return 'none';
  const message = toolMessageIn(output);
  if (message && (message.name ?? name) === name) return 'sure';
  // Python's handler notes the colour in which LangChain prints a tool's output.
  if (metadata('color') === 'green') return 'sure';
  // A step that is given the graph's state is a router or a middleware.
  const isGivenState = valueAt(input, 'messages') !== undefined;
  if (node === 'tools' && !hasResult && !isGivenState) return 'sure';
  return (node !== undefined && !isGivenState) || isPythonCall(input) ? 'if declared' : 'none';
}

/** Looks up a dotted path. Version 3 nests metadata, at times as JSON text, and version 4 flattens it. */
function metadataOf({ metadata }: Observation): Attributes {
  const values = new Map<string, unknown>();
  const add = (data: unknown, prefix: string): void => {
    if (isRecord(data)) for (const [key, value] of Object.entries(data)) values.set(prefix + key, value);
  };
  add(jsonOrText(metadata), '');
  for (const group of ['attributes', 'resourceAttributes', 'scope'])
    add(jsonOrText(values.get(group)), `${group}.`);
  return (path) => values.get(path) ?? (FLATTENED.test(path) ? gathered(values, `${path}.`) : undefined);
}

/** The attributes that may hold an object, whose fields version 4 keeps one by one. */
const FLATTENED = /\.(arguments|result|parameters)$/;

function gathered(values: Map<string, unknown>, prefix: string): unknown {
  const fields = [...values].filter(([path]) => path.startsWith(prefix));
  if (fields.length === 0) return undefined;
  const whole: Record<string, unknown> = Object.create(null);
  for (const [path, value] of fields) {
    const keys = path.slice(prefix.length).split('.');
    let parent = whole;
    for (const key of keys.slice(0, -1)) {
      const child: unknown = (parent[key] ??= Object.create(null));
      parent = isRecord(child) ? child : {};
    }
    parent[keys.at(-1) ?? ''] = jsonOrText(value);
  }
  return whole;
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
