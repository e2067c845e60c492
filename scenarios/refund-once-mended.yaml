# The same script with a key derived from the job and the order. The search must pass it.
name: refund-once-mended
agent:
  command: [python3, ../examples/refund-script/agent.py]
  env: { MODE: careful }
services:
  payments:
    env: PAYMENTS_URL
    idempotency: ietf
    routes:
      GET /orders/:id: { reply: { amount: 40 } }
      POST /refunds: { identity: [body.order_id], reply: { status: succeeded } }
expect:
  payments POST /refunds: 1
faults: [timeout, lost-reply, pod-replace]
holdFor: 50ms
