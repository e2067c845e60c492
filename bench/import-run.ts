import { open } from 'node:fs/promises';
import Sqlite from 'better-sqlite3';
import { importTraces } from '../src/cli/traces/import.ts';
import { openStore } from '../src/store/database.ts';

// One measurement, in a process of its own so that its peak memory is its own: `import-run.js raw|import FILE`.
const [mode, path = ''] = process.argv.slice(2);

/** The least that storing a file takes: the store's own table, settings and batch size, and no checks. */
async function insertRaw(): Promise<void> {
  await (await openStore('raw.db')).destroy();
  const database = new Sqlite('raw.db');
  database.pragma('synchronous = FULL');
  const insert = database.prepare(
    "insert into events (trace_id, span_id, agent, started_at, unfinished, body) values (?, ?, 'bench', ?, 0, ?)",
  );
  const rows: unknown[][] = [];
  const commit = database.transaction(() => {
    for (const row of rows.splice(0)) insert.run(row);
  });
  for await (const line of (await open(path)).readLines()) {
    const record = JSON.parse(line);
    if (record.v) rows.push([record.trace_id, record.span_id, record.started_at, line]);
    for (const span of record.resourceSpans?.[0].scopeSpans[0].spans ?? [])
      rows.push([
        span.traceId,
        span.spanId,
        Number(span.startTimeUnixNano.slice(0, -6)),
        JSON.stringify(span),
      ]);
    if (rows.length >= 1000) commit();
  }
  commit();
  database.close();
}

const began = performance.now();
const cpuBefore = process.cpuUsage();
await (mode === 'raw' ? insertRaw() : importTraces([path], { agent: 'bench' }));
const { user, system } = process.cpuUsage(cpuBefore);
console.log(
  JSON.stringify({
    seconds: (performance.now() - began) / 1000,
    cpuSeconds: (user + system) / 1e6,
    peakMb: (process.resourceUsage().maxRSS * 1024) / 1e6,
  }),
);
