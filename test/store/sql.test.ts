import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { filesUnder } from '../../src/config/files.ts';
import { CHECKOUT } from '../support/folder.ts';

// The rule on imports cannot see this: whoever is handed the store can build a query on it.
const QUERY =
  /\.(selectFrom|insertInto|updateTable|deleteFrom|mergeInto|replaceInto|executeQuery)\(|\bsql(<.*>)?`/;

test("only src/store queries Firebreak's own database", () => {
  const querying = filesUnder(join(CHECKOUT, 'src'))
    .filter((file) => QUERY.test(readFileSync(file, 'utf8')))
    .map((file) => relative(CHECKOUT, file));
  expect(querying).toContain('src/store/holds.ts');
  expect(querying.filter((file) => !file.startsWith('src/store/'))).toEqual([]);
});
