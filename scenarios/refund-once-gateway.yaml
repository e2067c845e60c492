# The script of refund-once, unchanged, behind a gateway that replaces its keys. The search must pass it.
name: refund-once-gateway
agent:
  command: [python3, ../examples/refund-script/agent.py]
gateway: { agent: refund-script, project: ../examples/refund-script, workId: ticket-1 }
services:
  payments:
    env: PAYMENTS_URL
    idempotency: ietf
    routes:
      GET /orders/:id: { reply: { amount: 40 } }
      POST /refunds: { identity: [body.order_id], reply: { status: succeeded } }
expect:
  payments POST /refunds: 1
faults: [lost-reply, pod-replace]
holdFor: 50ms
