import { inspect } from 'node:util';
import { JsonTraceSerializer } from '@opentelemetry/otlp-transformer';
import { BasicTracerProvider, InMemorySpanExporter } from '@opentelemetry/sdk-trace-base';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { withPolicy } from '../../src/guard/otel/index.ts';
import { folderWith } from '../support/folder.ts';
import { runsCosting } from '../support/properties.ts';
import { exportSpans, MARKER, markedCall } from '../traces/marked.ts';
import { CONFIG, LOOKUP } from '../traces/vendors.ts';

function wrapped(vendor = new InMemorySpanExporter()) {
  const onWarning = vi.fn();
  const project = folderWith({ 'firebreak.yaml': CONFIG });
  return { vendor, onWarning, exporter: withPolicy(vendor, { agent: 'bot', project, onWarning }) };
}

const everythingIn = (spans) =>
  inspect(spans, { depth: null, showHidden: true }) +
  Buffer.from(JsonTraceSerializer.serializeRequest(spans)).toString();

test("no secret in another library's span reaches the vendor: name, attribute, event, link, scope, status or resource", async () => {
  const { vendor, exporter } = wrapped();
  await fc.assert(
    fc.asyncProperty(markedCall, async (call) => {
      vendor.reset();
      await exportSpans(exporter, call);
      expect(vendor.getFinishedSpans()).toHaveLength(3);
      expect(everythingIn(vendor.getFinishedSpans())).not.toContain(MARKER);
    }),
    { numRuns: runsCosting(2) },
  );
  await exportSpans(vendor, { ...LOOKUP, text: MARKER });
  expect(everythingIn(vendor.getFinishedSpans())).toContain(MARKER);
});

test('the vendor still gets the tree, the outcomes and what the policy allows', async () => {
  const { vendor, exporter } = wrapped();
  const traceId = await exportSpans(exporter, LOOKUP);
  const [model, tool, root] = vendor.getFinishedSpans();
  expect(root.spanContext()).toMatchObject({ traceId });
  expect([model.status, model.attributes['error.type']]).toEqual([{ code: 2 }, 'failed']);
  expect(tool).toMatchObject({
    name: 'execute_tool lookup',
    parentSpanContext: { traceId, spanId: root.spanContext().spanId },
    attributes: { 'gen_ai.tool.call.result': '{"days":25}' },
    resource: { attributes: { 'service.name': 'bot' } },
  });
});

test("a span that cannot be read is withheld, and the vendor's own answer and shutdown pass through", async () => {
  const vendor = { export: vi.fn((_spans, done) => done({ code: 1 })), shutdown: vi.fn() };
  const { exporter, onWarning } = wrapped(vendor);
  const span = new BasicTracerProvider()
    .getTracer('test')
    .startSpan('span', { attributes: { 'firebreak.event': 'secret' } });
  const done = vi.fn();
  exporter.export([span], done);
  await exporter.shutdown();
  expect([vendor.export.mock.calls[0][0], done.mock.calls, vendor.shutdown.mock.calls.length]).toEqual([
    [],
    [[{ code: 1 }]],
    1,
  ]);
  expect(onWarning).toHaveBeenCalledWith('A span could not be read, and was not exported.');
});
