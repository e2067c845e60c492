import { copyFileSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../src/package-root.ts';
import { withScratchFolder } from '../src/pods/scratch.ts';
import { type Figure, median } from './figure.ts';
import { timeNode } from './time-node.ts';

const ROUNDS = 21;
const guardFrom = (name: string): string =>
  `import { createGuard } from '${name}'; createGuard({ agent: 'my-agent' });`;

const PROGRAMS = [
  { name: 'an empty module', source: '' },
  { name: 'importing firebreak-guard', source: "import 'firebreak-guard';", target: 'under 60 ms' },
  { name: 'firebreak-guard, and a first guard', source: guardFrom('firebreak-guard') },
  { name: 'importing firebreak/guard', source: "import 'firebreak/guard';" },
  { name: 'firebreak/guard, and a first guard', source: guardFrom('firebreak/guard') },
];

/** What the guard adds to an agent's start: a whole process, less an empty one of the same round. */
export function measure(): Promise<Figure[]> {
  return withScratchFolder(async (folder) => {
    mkdirSync(join(folder, 'node_modules'));
    symlinkSync(PACKAGE_ROOT, join(folder, 'node_modules/firebreak'));
    symlinkSync(join(PACKAGE_ROOT, 'packages/guard'), join(folder, 'node_modules/firebreak-guard'));
    copyFileSync(join(PACKAGE_ROOT, 'templates/project/firebreak.yaml'), join(folder, 'firebreak.yaml'));
    for (const [index, { source }] of PROGRAMS.entries()) writeFileSync(join(folder, `${index}.mjs`), source);

    const rounds: number[][] = [];
    while (rounds.length < ROUNDS) {
      const round: number[] = [];
      for (const index of PROGRAMS.keys()) round.push(await timeNode([`${index}.mjs`], folder));
      rounds.push(round);
    }
    return PROGRAMS.map(({ name, target }, index) => ({
      name: index === 0 ? name : `${name}, over that`,
      unit: 'ms',
      value: median(
        rounds.map(([bare = NaN, ...rest]) => (index === 0 ? bare : (rest[index - 1] ?? NaN) - bare)),
      ),
      ...(target && { target }),
    }));
  });
}
