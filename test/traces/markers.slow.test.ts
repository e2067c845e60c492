import { appendFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createGuard } from '../../src/guard/index.ts';
import { firebreak } from '../support/cli.ts';
import { filesHolding, folderWith, readJsonLines } from '../support/folder.ts';
import { runsCosting } from '../support/properties.ts';
import { serve } from '../support/server.ts';
import { exportSpans, GZIP, MARKER, markedCall } from './marked.ts';
import { CONFIG, lines, SOURCES } from './vendors.ts';

// Each run adds to one incident's evidence, which has to be read within a test's time.
const RUNS = Math.min(runsCosting(5), 200);
const RUNBOOK = `
name: look
steps:
  - { id: halt, owner: on-call, action: halt-tools, with: { agent: bot } }
  - { id: evidence, owner: on-call, action: preserve-evidence, with: { agent: bot } }
  - { id: review, owner: on-call, action: review-effects, with: { agent: bot } }
`;

/** The marker as it is, as hex, and as base64 at each of the three places where it can begin. */
const DISGUISES = [
  MARKER,
  MARKER.toLowerCase(),
  Buffer.from(MARKER).toString('hex'),
  ...['', 'x', 'xx'].map((lead) =>
    Buffer.from(lead + MARKER)
      .toString('base64')
      .slice(3, 12),
  ),
];

async function runGuarded(guard, { name, args, result, text }) {
  const answer = {
    model: text,
    choices: [{ message: { content: text, tool_calls: [{ function: { name, arguments: text } }] } }],
  };
  const error = Object.assign(new Error(text), { name: text, code: text, status: text });
  const run = guard.run({ input: args, workId: text, promptVersion: text }, async () => {
    await guard.model(text, async () => answer);
    await guard.tool(name, () => result)(args);
    await guard.tool('refund', () => text)({ order: text, cents: text });
    await guard.tool(name, () => Promise.reject(error))(args);
  });
  await expect(run).rejects.toBe(error);
}

test('a marker put in every channel is in no byte that Firebreak writes', async () => {
  const root = folderWith({ 'firebreak.yaml': CONFIG, 'runbooks/look.yaml': RUNBOOK });
  const vendorFile = join(folderWith(), 'traces.jsonl');
  const server = await serve(root);
  const { url, api } = server;
  const token = await server.tokenFor('bot', 'agent');
  const keep = (file, said) => appendFileSync(join(root, file), JSON.stringify(said));

  const options = { agent: 'bot', project: root, release: MARKER, onWarning: () => {} };
  const guards = [
    createGuard({ ...options, server: { url, token }, lease: 'observe' }),
    createGuard(options),
  ];
  const target = { url: `${url}/v1/traces`, headers: { authorization: `Bearer ${token}` } };
  const exporters = [new JsonExporter(target), new ProtobufExporter({ ...target, ...GZIP })];

  for (const [index, call] of fc.sample(markedCall, RUNS).entries()) {
    const { text, name, args, result } = call;
    for (const guard of guards) await runGuarded(guard, call);
    for (const exporter of exporters) await exportSpans(exporter, call);
    const records = Object.values(SOURCES).map((recordOf) =>
      recordOf({ ...call, text: `${text} ${index} ` }),
    );
    appendFileSync(vendorFile, `${lines([...records, { messages: text }])}{"${MARKER}\n`);

    // A sender that skips the policy, and one whose events are not even events.
    const [honest] = readJsonLines(join(root, '.firebreak/events.jsonl'));
    const forged = {
      ...honest,
      trace_id: index.toString(16).padStart(32, 'f'),
      kind: 'tool',
      agent: text,
      name,
      args: { args, [text]: text, id: text },
      result: { result, state: text },
      dropped: [text],
      [text]: text,
    };
    const answers = [
      await api(
        'events',
        {
          agent: 'bot',
          events: [
            forged,
            { ...forged, span_id: 'f'.repeat(16), kind: 'model', asked: [text], model_version: text },
          ],
        },
        token,
      ),
      await api('events', { agent: 'bot', events: [{ ...forged, code: text }] }, token),
      await api('/v1/traces', `{"resourceSpans": ${text}`, token),
    ];
    expect(answers.map(({ status }) => status)).toEqual([200, 400, 400]);
    keep('answers.txt', answers);
  }
  await Promise.all([
    ...guards.map((guard) => guard.close()),
    ...exporters.map((exporter) => exporter.shutdown()),
  ]);

  const imported = await firebreak(root, ['traces', 'import', vendorFile, '--agent', 'bot', '--json']);
  const { traces, badLines } = imported.json();
  // The sources tell of one call at one time, so each pair of their traces is reported too, after the bad lines.
  const firstPair = badLines.findIndex(({ cause }) => cause.startsWith('two libraries recorded'));
  const unread = firstPair < 0 ? badLines : badLines.slice(0, firstPair);
  expect([traces, unread.length]).toEqual([RUNS * 7, RUNS * 2]);
  const id = await server.open('look');
  await server.reaches(id, 'review', 'waiting');
  const outputs = await Promise.all(
    [
      ['traces', 'diagnose'],
      ['traces', 'export', '--format', 'otlp'],
      ['incident', 'report', id],
      ['policy', 'suggest', vendorFile],
    ].map((args) => firebreak(root, args)),
  );
  expect(outputs.map(({ code }) => code)).toEqual([0, 0, 0, 2]);
  expect(outputs[0].stdout).toContain(`in ${RUNS * 11} traces`);
  keep('outputs.txt', [imported, outputs, await (await fetch(`${url}/metrics`)).text()]);

  const holding = (needles) => filesHolding(root, needles).map((file) => basename(file));
  // Once while the write-ahead logs are there, and once after they have been folded in.
  expect(holding(DISGUISES)).toEqual([]);
  server.child.kill();
  keep('server.txt', await server.ended);
  expect(holding(DISGUISES)).toEqual([]);

  // The same search finds what is there, in Temporal's file too.
  writeFileSync(join(root, 'canary'), Buffer.from(`a ${MARKER} b`).toString('base64'));
  expect(holding(DISGUISES)).toEqual(['canary']);
  expect(holding([id]).join()).toMatch(/firebreak\.db.*temporal\.db/);
});
