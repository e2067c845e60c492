import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { withPolicy } from 'firebreak/otel';

// The exporter finds its vendor in OTEL_EXPORTER_OTLP_TRACES_ENDPOINT and OTEL_EXPORTER_OTLP_TRACES_HEADERS.
const exporter = withPolicy(new OTLPTraceExporter(), { agent: 'plain' });
const provider = new BasicTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] });

// A span as some other library would make it. The vendor gets the tool's name and `days`, and no address.
const attributes = {
  'gen_ai.tool.name': 'lookup',
  'gen_ai.tool.call.arguments': JSON.stringify({ order_id: 'o-1' }),
  'gen_ai.tool.call.result': JSON.stringify({ days: 12, address: '1 Example Street' }),
};
provider.getTracer('some-library').startSpan('lookup o-1', { attributes }).end();
await provider.shutdown();
