import type { ReadableSpan, SpanExporter } from '@opentelemetry/sdk-trace-base';
import { parseOrThrow } from '../../config/problems.ts';
import { loadPolicy } from '../../config/policy-config.ts';
import { EventBuilder } from '../../policy/event-builder.ts';
import { Name } from '../../names.ts';
import { type GuardOptions, keyringOf, onceEach } from '../options.ts';
import { rebuildSpan, resourceOf } from './rebuild.ts';

/**
 * Wraps a span exporter so that it receives only what the policy allows. Each span is built anew, whichever
 * library made it: the exporter never sees the original.
 */
export function withPolicy(
  exporter: SpanExporter,
  options: Pick<GuardOptions, 'agent' | 'project' | 'onWarning'>,
): SpanExporter {
  const agent = parseOrThrow(Name, options.agent, 'agent');
  const project = loadPolicy(options.project);
  const warn = onceEach(options);
  const keyring = keyringOf(project, !process.env.FIREBREAK_URL, warn);
  const builder = new EventBuilder(project.config, keyring, agent);
  const resource = resourceOf(agent);

  const allowed = (span: ReadableSpan): ReadableSpan[] => {
    try {
      return [rebuildSpan(span, builder, resource)];
    } catch {
      warn('A span could not be read, and was not exported.');
      return [];
    }
  };
  return {
    export: (spans, done) => exporter.export(spans.flatMap(allowed), done),
    shutdown: () => exporter.shutdown(),
    forceFlush: async () => exporter.forceFlush?.(),
  };
}
