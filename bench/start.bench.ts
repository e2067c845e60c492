import { join } from 'node:path';
import { PACKAGE_ROOT } from '../src/package-root.ts';
import { withScratchFolder } from '../src/pods/scratch.ts';
import { type Figure, median } from './figure.ts';
import { timeNode } from './time-node.ts';

const BIN = join(PACKAGE_ROOT, 'dist/src/cli/main.js');
const ROUNDS = 15;
const DRILLS = 3;

/** What a new user waits for. Each is a whole process, from its start to its exit. */
export async function measure(): Promise<Figure[]> {
  const programs = [
    ['--input-type=module', '--eval', ''],
    [BIN, '--version'],
    [BIN, '--help'],
  ];
  const samples: number[][] = programs.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, args] of programs.entries()) samples[index]?.push(await timeNode(args, PACKAGE_ROOT));
  }
  const [bare = NaN, version = NaN, help = NaN] = samples.map(median);

  const drills: number[] = [];
  for (let run = 0; run < DRILLS; run++)
    drills.push(await withScratchFolder((folder) => timeNode([BIN, 'drill'], folder)));

  const beside = { unit: 'ms', baseline: { name: 'an empty Node program', value: bare } };
  return [
    { name: 'firebreak --version', value: version, ...beside, target: 'under 300 ms' },
    { name: 'firebreak --help', value: help, ...beside, target: 'under 300 ms' },
    { name: 'firebreak drill', unit: 's', value: median(drills) / 1000, target: 'under 45 s' },
  ];
}
