import { expect, test } from 'vitest';
import { replyShapeOf } from '../../../src/chaos/draft/reply-shape.ts';

test.each([
  [
    'url = os.environ["base"]; pay(order["amount"], order["lines"][0]["sku"])',
    { amount: 100, lines: [{ id: 'id-1', sku: 'sku-1' }] },
  ],
  [
    'for t in reply["tickets"]:\n  if t["state"] == "open": pass',
    { tickets: [{ id: 'id-1' }], state: 'open' },
  ],
  [
    'const r = await fetch(u); const order = await r.json(); pay(order.total?.cents)',
    { total: { cents: 100 } },
  ],
  [
    'const { items, note } = await get(); items.map(f); note.trim()',
    { items: [{ id: 'id-1' }], note: 'note-1' },
  ],
  [
    'mail(o["email"], o["receiptUrl"], o["paid_at"], o["email_id"])',
    {
      email: 'someone@example.com',
      receiptUrl: 'https://example.com/',
      paid_at: '2026-01-01T00:00:00Z',
      email_id: 'email_id-1',
    },
  ],
])('a reply has the fields that %j reads', (source, shape) => {
  expect(replyShapeOf(source)).toEqual(shape);
});
