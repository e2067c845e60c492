import { expect, test } from 'vitest';
import { Routes } from '../../src/gateway/http/routes.ts';

test('a write is not taken for a read whose route differs only in case or a last slash', () => {
  const routes = new Routes({ 'POST /items': 'search', 'POST /items/': 'create', 'POST /Items': 'import' });
  const paths = ['/items', '/items/', '/items//', '/Items', '/%49tems'];
  expect(paths.map((path) => routes.find('POST', path)?.tool)).toEqual([
    'search',
    'create',
    'create',
    'import',
    'import',
  ]);
});
