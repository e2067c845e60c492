import { expect, test } from 'vitest';
import { withOwnIds } from '../../../stubs/openapi/own-ids.ts';

test.each([
  [
    { id: 1, number: 47, comments_url: 'https://x.test/1/issues/47/comments', user: { id: 1 }, repo_id: 1 },
    { id: 2, number: 48, comments_url: 'https://x.test/1/issues/48/comments', user: { id: 1 }, repo_id: 1 },
  ],
  [
    { ticket: { id: 35, url: '/tickets/35.json', subject: '35' } },
    { ticket: { id: 36, url: '/tickets/36.json', subject: '35' } },
  ],
  [
    { id: 'a9', key: 'ED-24', links: [{ href: '/orders/a9/capture' }] },
    { id: 'a10', key: 'ED-25', links: [{ href: '/orders/a10/capture' }] },
  ],
  [{ messageId: 'm-01' }, { messageId: 'm-02' }],
])('the second of %j has ids and links of its own', (example, second) => {
  expect([0, 1].map((earlier) => withOwnIds(example, earlier))).toEqual([example, second]);
});
