import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { dryProgram } from '../cli/dry-program.ts';
import { CHECKOUT } from '../support/folder.ts';
import { blocksOf, GUIDES, PAGES, read } from './blocks.ts';

const anchorsOf = (page) =>
  [...read(page).matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('the README links to every guide', () => {
  expect(GUIDES.filter((guide) => !read('README.md').includes(`(${guide})`))).toEqual([]);
});

test.each(PAGES)('each link in %s leads to a file, and to a heading in it', (page) => {
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].filter(
    ([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(join(CHECKOUT, target)) || (anchor && !anchorsOf(target).includes(anchor));
    },
  );
  expect(broken.map(([link]) => link)).toEqual([]);
});

const COMMANDS = PAGES.flatMap((page) =>
  blocksOf(page, 'sh').flatMap((block) =>
    [...block.replaceAll('\\\n', ' ').matchAll(/^(?:npx )?firebreak ((?:"[^"]*"|[^#>|&;\n])+)/gm)].map(
      ([, line]) => [line.trim(), page],
    ),
  ),
);

test.each(COMMANDS)('`firebreak %s` in %s is a command line that the program takes', async (line) => {
  const { seen, parse } = dryProgram();
  await parse(line.match(/(?:"[^"]*"|'[^']*'|\S)+/g).map((word) => word.replaceAll(/["'[\]]/g, '')));
  expect(seen.ran).not.toBe('');
});
