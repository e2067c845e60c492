import { statSync, writeFileSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { dump } from 'js-yaml';
import { withScratchFolder } from '../src/pods/scratch.ts';
import { type Figure, median } from './figure.ts';
import { timeNode } from './time-node.ts';

const ROUNDS = 3;
const OPERATIONS = 1200;
const FIELDS = 80;

const moduleAt = (path: string): string => JSON.stringify(new URL(path, import.meta.url).href);

const FIRST_REPLY = `
  import { Service } from ${moduleAt('../stubs/service.js')};
  import { ServiceEntry, toService } from ${moduleAt('../src/chaos/service-file.js')};
  const stub = toService(ServiceEntry.parse({ openapi: process.argv[1] }));
  const target = Object.keys(stub.routes).findLast((key) => key.startsWith('POST ')).slice(5);
  new Service('api', stub, []).match({ method: 'POST', target, headers: {}, text: '' }).begin()();`;

const PARSE_ONLY = `
  const text = (await import('node:fs')).readFileSync(process.argv[1], 'utf8');
  if (text.startsWith('{')) JSON.parse(text);
  else (await import(${JSON.stringify(import.meta.resolve('js-yaml'))})).load(text);`;

/** A new process's time to its first reply from a description. FIREBREAK_OPENAPI names real files, as PATH does. */
export function measure(): Promise<Figure[]> {
  return withScratchFolder(async (folder) => {
    const figures: Figure[] = [];
    for (const file of process.env.FIREBREAK_OPENAPI?.split(delimiter) ?? generated(folder)) {
      const time = async (script: string): Promise<number> => {
        const samples: number[] = [];
        while (samples.length < ROUNDS)
          samples.push(await timeNode(['--input-type=module', '--eval', script, file], process.cwd()));
        return median(samples);
      };
      figures.push({
        name: `first reply from ${basename(file)} (${(statSync(file).size / 1e6).toFixed(1)} MB)`,
        unit: 'ms',
        value: await time(FIRST_REPLY),
        baseline: { name: 'only parsing it', value: await time(PARSE_ONLY) },
        target: 'under 3 s',
      });
    }
    return figures;
  });
}

/** As many operations as GitHub's description has. */
function generated(folder: string): string[] {
  const fields = Array.from({ length: FIELDS }, (_, at) => [
    `field_${at}`,
    { type: 'string', description: 'A field.' },
  ]);
  const schema = { properties: Object.fromEntries(fields) };
  const item = { post: { responses: { 200: { content: { 'application/json': { schema } } } } } };
  const paths = Array.from({ length: OPERATIONS }, (_, at) => [`/things/{id}/kind-${at}`, item]);
  const description = { openapi: '3.0.3', paths: Object.fromEntries(paths) };
  const texts = { json: JSON.stringify(description), yaml: dump(description, { noRefs: true }) };
  return Object.entries(texts).map(([ending, text]) => {
    writeFileSync(join(folder, `generated.${ending}`), text);
    return join(folder, `generated.${ending}`);
  });
}
