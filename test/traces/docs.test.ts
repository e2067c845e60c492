import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { Config } from '../../src/config/config.ts';
import { widePatterns } from '../../src/policy/wide-patterns.ts';
import { BIN } from '../support/cli.ts';
import { folderWith, readJsonLines } from '../support/folder.ts';
import { blocksOf } from '../support/manual.ts';
import { lines, LOOKUP, SOURCES } from './vendors.ts';

test.each(['docs/policy.md', 'docs/replay.md'].flatMap((page) => blocksOf(page, 'yaml')))(
  'config %# in the docs is sound',
  (yaml) => {
    expect(widePatterns(Config.parse(parse(yaml)))).toEqual([]);
  },
);

test('the commands in docs/traces.md draft a policy, import, diagnose and export', async () => {
  const root = folderWith({
    'chats.jsonl': lines([SOURCES['an OpenAI transcript'](LOOKUP)]),
    'bin/firebreak': `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"`,
  });
  const env = { PATH: `${root}/bin:${process.env.PATH}` };
  const run = async (script) => (await promisify(execFile)('sh', ['-ec', script], { cwd: root, env })).stdout;
  const [start, exporting] = blocksOf('docs/traces.md', 'sh').filter((block) =>
    block.startsWith('firebreak'),
  );

  const diagnosis = await run(start);
  expect(diagnosis).toMatch(/read lookup .* → \{"days":25\}/);
  const otlp = await run(exporting.replace('TRACE', /[0-9a-f]{32}/.exec(diagnosis)[0]));
  expect(readJsonLines(join(root, 'events.jsonl'))).toHaveLength(3);
  expect(otlp).toContain('"name":"execute_tool lookup"');
});
