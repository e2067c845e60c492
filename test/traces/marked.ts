import { context, SpanStatusCode, trace } from '@opentelemetry/api';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import fc from 'fast-check';

/** An exporter's option. Its enum is in a package that is not a direct dependency. */
export const GZIP: object = { compression: 'gzip' };

export const MARKER = 'Zq7Mk3Rx9Tw2Lp';

/** Text that holds the marker, in the shapes that private values have. */
const markedText = fc.oneof(
  fc.constantFrom(
    MARKER,
    `sk-${MARKER}`,
    `${MARKER}@example.com`,
    `Error: ${MARKER} timed out`,
    `ps_000000_${MARKER}`,
  ),
  fc
    .tuple(fc.string({ unit: 'grapheme', maxLength: 5 }), fc.string({ maxLength: 5 }))
    .map((ends) => ends.join(MARKER)),
);

const FIELDS = ['id', 'order', 'cents', 'days', 'state', 'ticket'];
const markedData = fc.oneof(
  markedText,
  fc.dictionary(
    fc.oneof(markedText, fc.constantFrom(...FIELDS)),
    fc.oneof(markedText, fc.anything({ key: markedText, values: [markedText], maxDepth: 2, maxKeys: 2 })),
    { minKeys: 2, maxKeys: 6 },
  ),
);

/** A tool call with the marker in its keys and values, declared or not, and often in its name. */
export const markedCall = fc.record({
  name: fc.oneof(markedText, fc.constantFrom('lookup', 'refund')),
  args: markedData,
  result: markedData,
  text: markedText,
});

/** Sends three spans of another library, with the text in every part that can hold one. Gives their trace id. */
export async function exportSpans(exporter, { name, args, result, text }) {
  const provider = new BasicTracerProvider({
    resource: resourceFromAttributes({ 'service.name': text, [text]: text }),
    spanProcessors: [new BatchSpanProcessor(exporter)],
  });
  const tracer = provider.getTracer(text, text, { schemaUrl: text });
  const root = tracer.startSpan(text, {
    attributes: { [text]: [text], 'input.value': JSON.stringify(args) },
  });
  const traceState = { serialize: () => `vendor=${MARKER}` };
  const parent = trace.setSpanContext(context.active(), { ...root.spanContext(), traceState });
  const links = [{ context: root.spanContext(), attributes: { [text]: text } }];
  const child = (attributes) => tracer.startSpan(text, { attributes, links }, parent);

  const model = child({
    'gen_ai.operation.name': 'chat',
    'gen_ai.request.model': text,
    'gen_ai.response.model': text,
    'gen_ai.prompt.version': text,
    'gen_ai.usage.input_tokens': text,
    'error.type': text,
  });
  model.addEvent(text, { [text]: text }).recordException(new Error(text));
  model.setStatus({ code: SpanStatusCode.ERROR, message: text }).end();
  child({
    'gen_ai.tool.name': name,
    'gen_ai.tool.call.arguments': JSON.stringify(args),
    'gen_ai.tool.call.result': JSON.stringify(result),
    'firebreak.work_id': text,
  }).end();
  root.end();
  await provider.forceFlush();
  return root.spanContext().traceId;
}
