import { z } from 'zod';
import { InputError } from '../../errors.ts';
import { isRecord, jsonOrText, scalarText, valueAt } from '../../data.ts';
import type { RawCall } from '../../policy/event-builder.ts';
import { codeOfFailure } from '../../policy/failure.ts';
import { UNDECLARED } from '../../policy/lookup.ts';
import type { SpanContent } from '../../policy/spans/raw-span.ts';
import { argumentsIn, toolMessageIn } from '../../policy/spans/tool-data.ts';
import { readTime } from '../times.ts';
import {
  EndMicros,
  type Found,
  Micros,
  parsedSpan,
  type Reader,
  type TraceFormat,
  VendorId,
} from './format.ts';
import { unreadSpan } from './unplaced.ts';

const Run = z.looseObject({
  id: VendorId,
  trace_id: VendorId.nullish(),
  parent_run_id: VendorId.or(z.literal('')).nullish(),
  name: z.string(),
  run_type: z.string(),
  start_time: Micros,
  end_time: EndMicros,
  error: z.string().nullish(),
});
type Run = z.infer<typeof Run>;
type Part = Record<string, unknown>;

/** LangSmith runs: whole, or as its SDK sends them, a `post` at the start and a `patch` at the end. */
export const langsmith: TraceFormat = {
  name: 'LangSmith runs',
  recognizes: (record) => partsIn(record).length > 0,
  reader(): Reader {
    const incomplete = new Map<unknown, Part>();
    return {
      read: (record) =>
        partsIn(record).flatMap((part) => {
          const given = Object.entries(part).filter(([, value]) => value !== null);
          const run = { ...incomplete.get(part.id), ...Object.fromEntries(given) };
          // A part with no id can never be completed, so it is reported at its own line.
          if (part.id && !(run.run_type && run.end_time)) {
            incomplete.set(part.id, run);
            return [];
          }
          incomplete.delete(part.id);
          return [spanOf(run)];
        }),
      end: () =>
        [...incomplete.values()].map((run) =>
          run.run_type
            ? spanOf(run)
            : unreadSpan('a run was updated, and its start is in none of the files', {
                traceId: scalarText(run.trace_id),
                spanId: scalarText(run.id),
                start: readTime(run.end_time),
              }),
        ),
    };
  },
};

function partsIn(record: unknown): Part[] {
  if (!isRecord(record)) return [];
  const listed = [record.post, record.patch, record.runs].filter(Array.isArray).flat();
  return (listed.length > 0 ? listed : [record]).flatMap(withChildren);
}

function withChildren(run: unknown): Part[] {
  if (!isRecord(run) || !('run_type' in run || 'dotted_order' in run || run.operation === 'patch')) return [];
  // Old versions of the JavaScript SDK send a patch with no id. The last step of its `dotted_order` ends with it.
  const id = run.id ?? /Z([\da-f-]{36})$/.exec(scalarText(run.dotted_order) ?? '')?.[1];
  return [{ ...run, id }, ...(Array.isArray(run.child_runs) ? run.child_runs.flatMap(withChildren) : [])];
}

function spanOf(part: Part): Found {
  const run = parsedSpan(Run, part, part.trace_id ?? part.id, part.id);
  if (run instanceof InputError) return run;
  return {
    traceId: run.trace_id ?? run.id,
    spanId: run.id,
    parentId: run.parent_run_id || undefined,
    start: run.start_time,
    end: run.end_time,
    failure: run.error ? codeOfFailure(undefined, [run.error.split('\n', 1)[0]]) : undefined,
    ...callOf(run),
  };
}

function callOf(run: Run): SpanContent {
  const metadata = (key: string): string | undefined => scalarText(valueAt(run.extra, `metadata.${key}`));
  const call = (kind: RawCall['kind'], name: string, args?: unknown): RawCall => ({
    kind,
    name,
    args,
    workId: metadata('work_id'),
    promptVersion: metadata('prompt_version'),
  });
  const type = run.run_type.toLowerCase();
  if (type === 'tool') {
    const output = unwrapped(jsonOrText(run.outputs), 'output');
    const message = toolMessageIn(output);
    return {
      call: call('tool', run.name, argumentsIn(unwrapped(jsonOrText(run.inputs), 'input'))),
      result: message ? message.content : output,
      returnedFailure: message?.isError,
      callId: message?.callId,
      recorder: 'langsmith',
    };
  }
  if (type === 'llm' || type === 'embedding') {
    const output = (path: string): unknown => valueAt(run.outputs, path);
    const answer = {
      model: output('model') ?? output('llm_output.model_name'),
      inputTokens:
        run.prompt_tokens ??
        output('usage_metadata.input_tokens') ??
        output('llm_output.token_usage.prompt_tokens'),
      outputTokens:
        run.completion_tokens ??
        output('usage_metadata.output_tokens') ??
        output('llm_output.token_usage.completion_tokens'),
    };
    const said = output('generations.0.0.message') ?? run.outputs;
    return { call: call('model', metadata('ls_model_name') ?? UNDECLARED), result: undefined, answer, said };
  }
  if (run.parent_run_id) return { call: call('stage', run.name), result: undefined };
  return { call: call('run', run.name, run.inputs), result: run.outputs };
}

/** LangSmith wraps a lone value in an object with one key. */
function unwrapped(value: unknown, key: string): unknown {
  return isRecord(value) && key in value && Object.keys(value).length === 1 ? value[key] : value;
}
