import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { withScratchFolder } from '../src/pods/scratch.ts';
import { type Figure, median } from './figure.ts';
import { POLICY, SPANS_PER_TRACE, writeTraceFile } from './import-files.ts';

const EVENTS = 100_000;
const MANY_EVENTS = 1_000_000;
const ROUNDS = 3;

interface Run {
  seconds: number;
  peakMb: number;
}

export function measure(): Promise<Figure[]> {
  return withScratchFolder(async (folder) => {
    const file = join(folder, 'traces.jsonl');
    writeTraceFile(file, 'otlp', EVENTS);
    const otlp = await rates(file);
    writeTraceFile(file, 'jsonl', EVENTS);
    const jsonl = await rates(file);
    writeTraceFile(file, 'otlp', MANY_EVENTS);
    const many = await run('import', file, MANY_EVENTS);
    return [
      { name: 'import of OTLP lines', ...otlp, ratio: 'importVsRawInsert', target: 'at least 0.6×' },
      {
        name: 'import of Firebreak JSONL',
        ...jsonl,
        ratio: 'jsonlImportVsRawInsert',
        target: 'at least 0.6×',
      },
      {
        name: 'import of 1,000,000 OTLP spans',
        unit: 's',
        value: many.seconds,
        baseline: { name: '100,000 spans', value: EVENTS / otlp.value },
        ratio: 'importTimeForTenTimesTheEvents',
        target: 'about 10×',
      },
      { name: 'peak memory of that import', unit: 'MB', value: many.peakMb, target: 'under 300 MB' },
    ];
  });
}

async function rates(file: string): Promise<Pick<Figure, 'unit' | 'value' | 'baseline'>> {
  const samples: Record<'raw' | 'import', number[]> = { raw: [], import: [] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const mode of ['raw', 'import'] as const)
      samples[mode].push(EVENTS / (await run(mode, file, EVENTS)).seconds);
  }
  return {
    unit: 'events/s',
    value: median(samples.import),
    baseline: { name: 'parse and insert raw', value: median(samples.raw) },
  };
}

/** Each run has a new, empty store. */
function run(mode: 'raw' | 'import', file: string, events: number): Promise<Run> {
  return withScratchFolder(async (cwd) => {
    writeFileSync(join(cwd, 'firebreak.yaml'), JSON.stringify(POLICY));
    const script = fileURLToPath(new URL('import-run.js', import.meta.url));
    const output = execFileSync(process.execPath, [script, mode, file], { cwd, env: {}, encoding: 'utf8' });
    const traces = (events / SPANS_PER_TRACE).toLocaleString('en-US');
    if (mode === 'import' && !output.startsWith(`Imported ${traces} traces`))
      throw new Error(`The import fell short: ${output}`);
    return JSON.parse(output.slice(output.indexOf('{')));
  });
}
