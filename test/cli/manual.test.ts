import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { firebreak } from '../support/cli.ts';
import { CHECKOUT, folderWith } from '../support/folder.ts';
import { blocksOf } from '../support/manual.ts';
import { dryProgram } from './dry-program.ts';

const GUIDES = readdirSync(join(CHECKOUT, 'docs'))
  .filter((file) => file.endsWith('.md'))
  .map((file) => `docs/${file}`);
const PAGES = ['README.md', 'CONTRIBUTING.md', ...GUIDES];

const read = (page) => readFileSync(join(CHECKOUT, page), 'utf8');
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

test('the drill that the game-day guide builds passes', async () => {
  const blocks = ['yaml', 'js'].flatMap((language) => blocksOf('docs/game-days.md', language));
  const files = blocks.flatMap((block) => {
    const [, name] = /^(?:#|\/\/) (\S+\.\w+)\n/.exec(block) ?? [];
    return name ? [[name, block]] : [];
  });
  const { code, stdout } = await firebreak(folderWith(Object.fromEntries(files)), ['drill', 'mail']);
  expect(code, stdout).toBe(0);
});
