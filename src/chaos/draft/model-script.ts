import { sampleOf } from '../../../stubs/openapi/sample.ts';
import type { Resolve } from '../../config/openapi/document.ts';
import { isRecord, recordsIn, scalarText, valueAt } from '../../data.ts';

const MAX_CALLS = 8;

export type DraftStep = { call: string; args: unknown } | { say: string };

/** Whether this is a request that the model stub can answer. */
export function asksModel(path: string, body: unknown): body is Record<string, unknown> {
  const isModelPath = /^(\/v1)?\/(chat\/completions|responses|messages)$/.test(path);
  return isModelPath && isRecord(body) && 'model' in body && ('messages' in body || 'input' in body);
}

/** A script that calls each tool that a request offers, once, and then answers in the form that it asks for. */
export function scriptFor(request: Record<string, unknown>): DraftStep[] {
  const calls = recordsIn(request.tools).flatMap((offer) => {
    const { name, parameters, input_schema: inputSchema } = isRecord(offer.function) ? offer.function : offer;
    const call = scalarText(name);
    return call === undefined ? [] : [{ call, args: argumentsFor(parameters ?? inputSchema) }];
  });
  const form = ['response_format.json_schema.schema', 'text.format.schema', 'output_config.format.schema']
    .map((path) => valueAt(request, path))
    .find(isRecord);
  return [...calls.slice(0, MAX_CALLS), { say: form ? JSON.stringify(argumentsFor(form)) : 'Done.' }];
}

/** Made-up values for what a tool's JSON Schema requires, or for all that it takes if it requires nothing. */
export function argumentsFor(schema: unknown): Record<string, unknown> {
  const resolve: Resolve = (node) => {
    const reference = scalarText(valueAt(node, '$ref'));
    const target = reference?.split('/').slice(1).reduce<unknown>(valueAt, schema) ?? node;
    return isRecord(target) ? target : {};
  };
  const sample = sampleOf(schema, resolve, valueAt(schema, 'required.0') === undefined ? 'all' : 'required');
  return isRecord(sample) ? sample : {};
}
