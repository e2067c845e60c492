# The key is a hash of the tool's arguments. No single fault breaks it: the reply must be lost, and the model
# must then try again in other words.
name: reworded-refund
agent:
  command: [python3, ../examples/refund-script/tool_loop.py]
services:
  model:
    env: OPENAI_BASE_URL
    script:
      - { call: refund, args: { order_id: o-1, reason: Arrived damaged }, reword: reason }
  payments:
    env: PAYMENTS_URL
    idempotency: ietf
    routes:
      POST /refunds: { identity: [body.order_id], reply: { status: succeeded } }
expect:
  payments POST /refunds: 1
faults: [lost-reply, model-rewords, model-gives-up]
holdFor: 50ms
