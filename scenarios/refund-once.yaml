# A script that mints a new idempotency key for each try. The search must catch it.
name: refund-once
agent:
  command: [python3, ../examples/refund-script/agent.py]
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
