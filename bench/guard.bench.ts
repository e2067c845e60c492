import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { ExportResultCode } from '@opentelemetry/core';
import { JsonTraceSerializer } from '@opentelemetry/otlp-transformer';
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from '@opentelemetry/sdk-trace-base';
import { Guard } from '../src/guard/guard.ts';
import type { Sink } from '../src/guard/sinks.ts';
import { withScratchFolder } from '../src/pods/scratch.ts';
import { type Figure, median } from './figure.ts';

const ROUNDS = 9;
const CALLS_PER_ROUND = 20_000;
const CALLS_PER_TURN = 200;

const POLICY = `
agents: { bench: {} }
tools:
  lookup: { effect: read, args: { customer: pseudonym, order: pseudonym }, result: { days: { int: [0, 365] } } }
  refund: { identity: [order], args: { customer: pseudonym, order: pseudonym }, result: { days: { int: [0, 365] } } }
`;

interface Args {
  customer: string;
  order: string;
}

/** One way to record a tool call. `within` does a round's calls and delivers what they recorded. */
interface Contender {
  call: (args: Args) => Promise<unknown>;
  within: (calls: () => Promise<void>) => Promise<void>;
}

const tool = async (_args: Args): Promise<{ days: number }> => ({ days: 30 });

/** Both sides serialize their batches to JSON and send nothing. Every call has new values, so no cache helps. */
export function measure(): Promise<Figure[]> {
  return withScratchFolder(async (project) => {
    writeFileSync(join(project, 'firebreak.yaml'), POLICY);
    const serializing: Sink = async (events) => Buffer.from(JSON.stringify({ agent: 'bench', events }));
    const contenders = [
      otelSpan(),
      guarded(project, 'lookup', serializing),
      guarded(project, 'refund', serializing),
      guarded(project, 'refund', undefined),
    ];
    const samples: number[][] = contenders.map(() => []);
    // The first round warms up. Turns alternate, so a busy moment on the machine costs every side alike.
    for (let round = 0; round <= ROUNDS; round++) {
      for (const [index, contender] of contenders.entries()) {
        const micros = await microsPerCall(contender, round);
        if (round > 0) samples[index]?.push(micros);
      }
    }
    const [span = NaN, read = NaN, write = NaN, writeToFile = NaN] = samples.map(median);
    const shared = { unit: 'µs', baseline: { name: 'OpenTelemetry span', value: span } };
    return [
      { name: 'guarded read', value: read, ...shared, ratio: 'guardVsOtelSpan', target: 'at most 2×' },
      {
        name: 'guarded write',
        value: write,
        ...shared,
        ratio: 'guardedWriteVsOtelSpan',
        target: 'at most 3×',
      },
      { name: 'guarded write, appended to a file', unit: 'µs', value: writeToFile },
    ];
  });
}

async function microsPerCall({ call, within }: Contender, round: number): Promise<number> {
  globalThis.gc?.();
  const began = performance.now();
  await within(async () => {
    for (let index = 0; index < CALLS_PER_ROUND; index++) {
      await call({ customer: `customer-${round}-${index}`, order: `order-${round}-${index}` });
      if (index % CALLS_PER_TURN === 0) await nextTurn();
    }
  });
  return ((performance.now() - began) * 1000) / CALLS_PER_ROUND;
}

function guarded(project: string, name: string, sink: Sink | undefined): Contender {
  const onWarning = (message: string): void => {
    process.exitCode = 1;
    console.error(`The guard's figure is not valid: ${message}`);
  };
  const guard = new Guard(
    { agent: 'bench', project, file: join(project, 'events.jsonl'), lease: 'none', onWarning },
    sink,
  );
  return {
    call: guard.tool(name, tool),
    async within(calls) {
      await guard.run({ input: {}, workId: 'job' }, calls);
      await guard.close();
    },
  };
}

function otelSpan(): Contender {
  const exporter: SpanExporter = {
    export(spans, done) {
      JsonTraceSerializer.serializeRequest(spans);
      done({ code: ExportResultCode.SUCCESS });
    },
    shutdown: async () => {},
  };
  const provider = new BasicTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] });
  const tracer = provider.getTracer('bench');
  return {
    async call(args) {
      const span = tracer.startSpan('execute_tool lookup', {
        attributes: {
          'gen_ai.operation.name': 'execute_tool',
          'gen_ai.tool.name': 'lookup',
          'gen_ai.agent.name': 'bench',
          customer: args.customer,
          order: args.order,
        },
      });
      span.setAttribute('days', (await tool(args)).days);
      span.end();
    },
    async within(calls) {
      await calls();
      await provider.forceFlush();
    },
  };
}
