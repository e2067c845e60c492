import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { createGuard } from '../../src/guard/index.ts';
import { withPolicy } from '../../src/guard/otel/index.ts';
import { MAX_RECORD_BYTES } from '../../src/traces/limits.ts';
import { firebreak, startNode } from '../support/cli.ts';
import { CHECKOUT, folderWith } from '../support/folder.ts';
import { PATIENCE, serve } from '../support/server.ts';
import { exportSpans, GZIP } from './marked.ts';
import { CONFIG, lines, LOOKUP, otlpRequest, otlpSpan, SOURCES } from './vendors.ts';

const WIDE_TOOL = '  search: { effect: read, result: { $value: { list: { enum: [LONG] }, maxItems: 200 } } }';
const LONG = 'x'.repeat(200);

test('a real server takes traces from exporters, guards and files', async () => {
  const root = folderWith({ 'firebreak.yaml': CONFIG + WIDE_TOOL.replace('LONG', LONG) });
  const server = await serve(root);
  const bot = { ...server, root, token: await server.tokenFor('bot', 'agent') };
  // One server for all of these, since starting it takes longer than they do.
  for (const part of [officialExporters, badRequests, redeliveries, killedPod, largeEvents]) await part(bot);
  expect(server.output.stderr).not.toContain('a request failed');
});

async function officialExporters({ url, token, api, root }) {
  const options = { url: `${url}/v1/traces`, headers: { authorization: `Bearer ${token}` } };
  for (const exporter of [
    new JsonExporter(options),
    new JsonExporter({ ...options, ...GZIP }),
    new ProtobufExporter(options),
    new ProtobufExporter({ ...options, ...GZIP }),
    withPolicy(new ProtobufExporter(options), { agent: 'bot', project: root }),
  ]) {
    const { events } = await api(`traces/${await exportSpans(exporter, LOOKUP)}?purpose=debugging`);
    await exporter.shutdown();
    const byKind = Object.fromEntries(events.map((event) => [event.kind, event]));
    expect(byKind).toMatchObject({
      run: { agent: 'bot', code: 'ok' },
      model: { code: 'failed', parent_id: byKind.run.span_id },
      tool: { name: 'lookup', result: { days: 25 }, parent_id: byKind.run.span_id },
    });
  }
}

async function badRequests({ url, token }) {
  async function post(body, headers = {}, query = '') {
    const response = await fetch(`${url}/v1/traces${query}`, {
      method: 'POST',
      body,
      headers: { authorization: `Bearer ${token}`, ...headers },
    });
    return `${response.status} ${await response.text()}`;
  }
  const zipped = { 'content-encoding': 'gzip' };
  const protobuf = { 'content-type': 'application/x-protobuf' };
  const oneBad = JSON.stringify(otlpRequest(otlpSpan({}), { name: 'no ids' }));
  expect(await post(oneBad)).toMatch(/^200 .*"rejectedSpans":1/);
  expect(await post('{}')).toBe('200 {}');
  expect(await post(oneBad, { authorization: '' })).toMatch(/^401/);
  expect(await post(oneBad, {}, '?agent=another')).toMatch(/^403/);
  expect(await post('secret')).toMatch(/^400 (?!.*secret).*not JSON/);
  expect(await post('['.repeat(100_000))).toMatch(/^400 .*limit of 500 levels/);
  expect(await post('secret', zipped)).toMatch(/^400 .*not the gzip data/);
  expect(await post('\n\u007fsecret', protobuf)).toMatch(/^400 .*not an OTLP protobuf/);
  expect(await post(nestedProtobuf(5000), protobuf)).toMatch(/^400 .*nested too deeply/);
  expect(await post(gzipSync(Buffer.alloc(MAX_RECORD_BYTES + 1)), zipped)).toMatch(/^413 .*64 MiB/);
}

/** A request whose resource has one attribute, a list within a list within a list. */
function nestedProtobuf(levels) {
  const varint = (n) => (n < 128 ? [n] : [(n & 127) | 128, ...varint(n >> 7)]);
  const fields = [1, 1, 1, 2, ...Array.from({ length: levels }, () => [5, 1]).flat()];
  return fields.reduceRight(
    (inner, field) => Buffer.concat([Buffer.from([field * 8 + 2, ...varint(inner.length)]), inner]),
    Buffer.alloc(0),
  );
}

async function redeliveries({ url, token, api, root }) {
  const rule = parse(readFileSync(join(CHECKOUT, 'examples/prometheus/alerts.yaml'), 'utf8')).groups[0]
    .rules[0];
  const [counter] = /firebreak_\w+/.exec(rule.expr);
  const sample = (value) =>
    `${counter}{agent="bot",tool="refund",source="live",certainty="certain"} ${value}\n`;
  const metrics = async () => (await fetch(`${url}/metrics`)).text();
  expect(await metrics()).toContain(sample(0));
  for (const workId of ['job-1', 'job-1', 'job-2']) {
    const guard = createGuard({ agent: 'bot', project: root, server: { url, token }, lease: 'none' });
    await guard.run({ input: {}, workId }, () => guard.tool('refund', () => {})({ order: 'o-1' }));
    await guard.close();
  }
  expect(await metrics()).toContain(sample(1));
  const { repeatedWrites } = await api('traces/diagnosis?purpose=incident', {});
  expect(repeatedWrites).toEqual([
    { tool: 'refund', repeat: 'certain', count: 2, traces: [expect.any(String), expect.any(String)] },
  ]);
}

async function killedPod({ url, token, api, root }) {
  const agent = `
    import { createGuard } from 'firebreak/guard';
    const guard = createGuard({ agent: 'bot', lease: 'none' });
    const refund = guard.tool('refund', () => new Promise((done) => setTimeout(done, 1e6)));
    await guard.run({ input: {}, workId: 'job-3' }, () => refund({ order: 'o-2' }));`;
  const pod = startNode(root, ['--input-type=module', '-e', agent], {
    FIREBREAK_URL: url,
    FIREBREAK_TOKEN: token,
  });
  const gaps = async () =>
    (await api('traces/diagnosis?purpose=incident', {})).details.flatMap((trace) => trace.gaps);
  await expect.poll(gaps, PATIENCE).toHaveLength(2);
  pod.child.kill('SIGKILL');
  await pod.ended;
  expect(await gaps()).toMatchObject([
    { kind: 'unfinished-run' },
    { kind: 'unfinished-call', name: 'refund', effect: 'write' },
  ]);
}

/** Together, these events are larger than one request may be. */
async function largeEvents({ root }) {
  const calls = Array.from({ length: 450 }, (_call, index) => ({
    name: 'search',
    args: {},
    result: Array(200).fill(LONG),
    text: `trace ${index}`,
  }));
  writeFileSync(join(root, 'large.jsonl'), lines(calls.map(SOURCES.GenAI)));
  const { code, stdout } = await firebreak(root, ['traces', 'import', 'large.jsonl']);
  expect([code, stdout]).toEqual([0, 'Imported 450 traces with 450 tool calls (0 failed).\n']);
}
