import type { ToolContext } from 'firebreak/guard';

/** The tools that the examples share. In a real agent they call your services. */

const refunds = new Map<string | symbol, { refund_id: string }>();

export async function lookup({ order_id }: { order_id: string }): Promise<{ days: number; address: string }> {
  return { days: order_id === 'o-1' ? 12 : 90, address: '1 Example Street' };
}

/** Like a payments API, it answers a key that it has seen with the first reply. */
export async function refund(
  _request: { order_id: string; reason: string },
  { idempotencyKey }: ToolContext,
): Promise<{ refund_id: string }> {
  const key = idempotencyKey ?? Symbol('no key');
  const made = refunds.get(key) ?? { refund_id: `re_${refunds.size + 1}` };
  refunds.set(key, made);
  return made;
}
