import { expect, test } from 'vitest';
import { Config } from '../../src/config/config.ts';
import { widePatterns } from '../../src/policy/wide-patterns.ts';
import { firebreak } from '../support/cli.ts';
import { folderWith } from '../support/folder.ts';

const warnings = (type) => widePatterns(Config.parse({ tools: { pay: { args: { x: type } } } }));

test.each(['.*', '\\w+', '\\S+', '[a-z0-9-]+', '[0-9a-f]{32}', '[A-Z0-9]{20}', 'sk-.+', '[A-Za-z ]+'])(
  'the pattern %s could admit an API key',
  (pattern) => expect(warnings({ pattern })).toHaveLength(1),
);

test.each([{ pattern: '[A-Z]{3}' }, { pattern: 'ORD-\\d+' }, { pattern: '\\w+', maxLength: 12 }])(
  '%j could not',
  (type) => expect(warnings(type)).toEqual([]),
);

test('`check` names a wide pattern, however deep it is, and still passes', async () => {
  const config = "tools: { pay: { result: { rows: { list: { fields: { note: { pattern: '.+' } } } } } } }";
  expect(await firebreak(folderWith({ 'firebreak.yaml': config }), ['check'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(
      'tools.pay.result.rows.note has a pattern wide enough to admit an API key',
    ),
  });
});
