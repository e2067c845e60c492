import { fork } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { columns, EXIT, print, tell } from '../src/cli/output.ts';
import { suggest } from '../src/names.ts';
import type { Figure } from './figure.ts';

// `npm run bench -- [NAME...] [--json]` runs each NAME.bench.ts in this folder, one at a time.
const { values: flags, positionals } = parseArgs({
  options: { json: { type: 'boolean' } },
  allowPositionals: true,
});
const known = readdirSync(new URL('.', import.meta.url)).flatMap(
  (file) => /^(.+)\.bench\.js$/.exec(file)?.[1] ?? [],
);
const unknown = positionals.find((name) => !known.includes(name));
if (unknown !== undefined) {
  tell(`There is no benchmark "${unknown}". ${suggest(unknown, known)}`);
  process.exit(EXIT.badInput);
}

/** Each benchmark has a process to itself, so that none pays for the heap that another left. */
function measure(name: string): Promise<Figure[]> {
  return new Promise((resolve, reject) => {
    let sent: Figure[] | undefined;
    fork(new URL('measure.js', import.meta.url), [name], { execArgv: ['--expose-gc'] })
      .on('message', (message: Figure[]) => (sent = message))
      .on('close', (code, signal) => {
        if (sent && code === 0) resolve(sent);
        else reject(new Error(`The ${name} benchmark ended with ${signal ?? `code ${code}`}.`));
      });
  });
}

const figures: Figure[] = [];
for (const name of positionals.length > 0 ? positionals : known) {
  tell(`Measuring ${name}…`);
  figures.push(...(await measure(name)));
}

const shown = (value: number): string => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });
const ratios = figures.flatMap(({ ratio, value, baseline }) =>
  ratio && baseline ? [[ratio, value / baseline.value]] : [],
);
print(flags, { ratios: Object.fromEntries(ratios), figures }, () =>
  columns([
    ['FIGURE', 'MEASURED', 'BASELINE', 'RATIO', 'TARGET'],
    ...figures.map(({ name, unit, value, baseline, target }) => [
      name,
      `${shown(value)} ${unit}`,
      baseline ? `${shown(baseline.value)} ${unit} (${baseline.name})` : '',
      baseline ? `${shown(value / baseline.value)}×` : '',
      target ?? '',
    ]),
  ]),
);
