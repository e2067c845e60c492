import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { loadProject } from '../../src/config/project.ts';
import { loadKeyring } from '../../src/config/pseudonym-keys.ts';
import { startChild } from '../../src/pods/child.ts';
import { type Served, until } from '../served.ts';

const OTLP_BYTES = 61e6;
const SUBJECT = 'c-7';

/** What an operator or a sender does beside the healthy agent. Each prepares, and gives the part that is watched. */
export type Operation = (served: Served) => () => Promise<unknown>;

const REVIEW = {
  name: 'review',
  steps: ['halt-tools', 'preserve-evidence', 'review-effects'].map((action) => ({
    id: action,
    owner: 'on-call',
    action,
    with: { agent: 'bench' },
  })),
};

const command =
  (...args: string[]): Operation =>
  (served) =>
  () =>
    served.cli(...args);

export const OPERATIONS: Record<string, Operation> = {
  'traces diagnose': command('traces', 'diagnose', '--purpose', 'audit'),
  'traces list': command('traces', 'list', '--purpose', 'audit'),

  'traces export --since 3h': command(
    'traces',
    'export',
    '--purpose',
    'audit',
    '--since',
    '3h',
    '--output',
    'export.jsonl',
  ),

  'a backup, then a purge': (served) => async () => {
    const pseudonym = loadKeyring(loadProject(served.root), { generate: false }).pseudonym(SUBJECT) ?? '';
    rmSync(join(served.root, 'export.jsonl'));
    await served.cli('backup');
    if (!(await isInAnyFile(served, pseudonym))) throw new Error('There is nothing to purge.');
    const { id } = await served.api('POST purges', { body: { selector: { subject: SUBJECT } } });
    await until(
      async () =>
        (await served.api('GET purges/:id', { params: { id } })).stores.every(
          ({ state }) => state === 'gone',
        ),
      500,
    );
    if (await isInAnyFile(served, pseudonym)) throw new Error('The purge has left bytes behind.');
  },

  'evidence and review':
    ({ api }) =>
    async () => {
      const { id } = await api('POST incidents', { body: { runbook: REVIEW } });
      await until(
        async () => (await api('GET incidents/:id', { params: { id } })).steps.at(-1)?.state === 'waiting',
        200,
      );
    },

  'effects --since 30d': (served) => async () =>
    served.cli('incident', 'effects', await incidentOf(served), '--since', '30d'),

  'their CSV, and the evidence': (served) => async () => {
    const id = await incidentOf(served);
    await served.download(`incidents/${id}/effects/revealed`);
    await served.download(`incidents/${id}/evidence`);
    await served.cli('incident', 'cancel', id, '--reason', 'Measured.');
  },

  'one OTLP request of 61 MB': (served) => {
    const body = gzipSync(otlpRequest());
    return () =>
      served.post(
        '/v1/traces?agent=sender',
        body,
        { 'content-encoding': 'gzip', 'content-type': 'application/json' },
        200,
      );
  },

  '16 MB of brackets, with no token': (served) => {
    const body = '['.repeat(16e6);
    return () => served.post('/api/v1/session', body, { authorization: '' }, 413);
  },

  'a pattern that backtracks': (served) => {
    const event = {
      role: 'assistant',
      tool_calls: [
        { id: 'a', function: { name: 'greet', arguments: JSON.stringify({ name: `${'a'.repeat(60)}!` }) } },
      ],
    };
    const file = join(served.root, 'chat.json');
    writeFileSync(
      file,
      JSON.stringify([event, { role: 'tool', tool_call_id: 'a', content: 'x'.repeat(60_000) }]),
    );
    return () => served.cli('traces', 'import', file, '--agent', 'sender');
  },
};

async function incidentOf({ api }: Served): Promise<string> {
  const { incidents } = await api('GET incidents');
  return incidents[0]?.id ?? '';
}

async function isInAnyFile({ root }: Served, text: string): Promise<boolean> {
  const ending = await startChild(['grep', '-rqF', text, root], {}).ended;
  return ending.kind === 'exited' && ending.code === 0;
}

function otlpRequest(): string {
  const now = Date.now();
  const spanOf = (index: number): string =>
    JSON.stringify({
      traceId: `${now.toString(16)}${Math.floor(index / 10)
        .toString(16)
        .padStart(21, '0')}`,
      spanId: (index + 1).toString(16).padStart(16, '0'),
      name: 'execute_tool lookup',
      startTimeUnixNano: `${now}000000`,
      endTimeUnixNano: `${now}500000`,
      attributes: [{ key: 'gen_ai.tool.name', value: { stringValue: 'lookup' } }],
    });
  const spans = Array.from({ length: Math.floor(OTLP_BYTES / (spanOf(0).length + 1)) }, (_, index) =>
    spanOf(index),
  );
  return `{"resourceSpans":[{"scopeSpans":[{"spans":[${spans.join()}]}]}]}`;
}
