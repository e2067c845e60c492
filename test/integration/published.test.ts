// Programs that other people published, searched unchanged. docs/failures.md lists what is found in each.
import { execFile } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { digest } from '../../src/digest.ts';
import { firebreak } from '../support/cli.ts';
import { CHECKOUT } from '../support/folder.ts';
import { CACHE, install } from './servers/install.ts';

const SOURCE = join(CHECKOUT, 'scenarios/published');
const MAX_LINES = 15;

const read = (...path: string[]) => readFileSync(join(SOURCE, ...path), 'utf8');
const filesOf = (ending: string, folder = '.') =>
  readdirSync(join(SOURCE, folder)).filter((file) => file.endsWith(ending));
const linesOf = (file: string) => read(file).split('\n').filter(Boolean);

const folder = mkdtempSync(join(tmpdir(), 'firebreak-published-'));

/** No script of theirs runs at install, so their code only ever runs sealed. */
async function installFromNpm() {
  const cached = join(CACHE, `published-${digest(read('package.json')).slice(0, 12)}`);
  if (!existsSync(cached)) {
    mkdirSync(CACHE, { recursive: true, mode: 0o755 });
    const scratch = mkdtempSync(`${cached}.`);
    cpSync(join(SOURCE, 'package.json'), join(scratch, 'package.json'));
    await promisify(execFile)('npm', ['install', '--ignore-scripts', '--no-audit', '--no-fund'], {
      cwd: scratch,
    });
    symlinkSync(scratch, cached);
  }
  symlinkSync(join(cached, 'node_modules'), join(folder, 'node_modules'));
}

async function installFromCondaForge() {
  mkdirSync(join(folder, 'envs'));
  for (const file of filesOf('.conda.txt'))
    symlinkSync(dirname(await install(...linesOf(file))), join(folder, 'envs', basename(file, '.conda.txt')));
}

beforeAll(async () => {
  cpSync(SOURCE, folder, {
    recursive: true,
    filter: (path) => !/^(node_modules|envs)$/.test(basename(path)),
  });
  await Promise.all([installFromCondaForge(), installFromNpm()]);
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

test.each(filesOf('.yaml', 'schedules'))('%s breaks the invariant that it was saved for', async (file) => {
  const { code, stdout, stderr } = await firebreak(folder, [
    'explore',
    '--schedule',
    join('schedules', file),
  ]);
  const { scenario, invariant } = parse(read('schedules', file));
  expect(stdout + stderr).toContain(`✗ ${basename(scenario, '.yaml')}: ${invariant}`);
  expect(stdout).toContain('Isolation: no network');
  expect(code).toBe(1);
});

test('each of the ten has a finding, and takes at most 15 lines with the host around it', () => {
  const searched = new Set(
    filesOf('.yaml', 'schedules').map((file) => basename(parse(read('schedules', file)).scenario)),
  );
  expect(searched).toEqual(new Set(filesOf('.yaml')));
  expect(searched.size).toBe(10);
  for (const file of searched) {
    const hosts = parse(read(file)).agent.command.slice(1);
    expect([file, ...hosts].flatMap(linesOf).length, file).toBeLessThanOrEqual(MAX_LINES);
  }
});

test('the manual lists each program with the version that is pinned', () => {
  const manual = readFileSync(join(CHECKOUT, 'docs/failures.md'), 'utf8');
  const frameworks = filesOf('.conda.txt').map((file) => linesOf(file)[1].split('='));
  for (const [name, version] of [
    ...Object.entries<string>(JSON.parse(read('package.json')).dependencies),
    ...frameworks,
  ])
    expect(manual).toContain(`\`${name}\` ${version}`);
});
