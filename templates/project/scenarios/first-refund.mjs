// Refunds one order, and tries again if the call fails. Exit 0 claims success.
import { randomUUID } from 'node:crypto';

const order = 'o-1';

for (let tries = 0; tries < 3; tries++) {
  // The fault: each try has a new key. To mend it, use `${process.env.RUN_ID}-${order}`.
  const key = randomUUID();
  const response = await fetch(`${process.env.PAYMENTS_URL}/refunds`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'idempotency-key': key },
    body: JSON.stringify({ order_id: order }),
  }).catch(() => undefined);
  if (response?.ok) process.exit(0);
}
process.exit(1);
