# `add-regression` runs this with AGENT_RELEASE set to the faulty release, and then to the mended one.
name: support-refund
agent:
  command: [node, ../../dist/examples/support-agent/one-ticket.js]
  env:
    AGENT_RELEASE: 1
    EVENTS_FILE: $(VOLUME_DIR)/events.jsonl
    OPENAI_API_KEY: stub
    PSEUDONYM_KEY: a-key-for-this-scenario-and-nothing-else
services:
  model:
    env: OPENAI_BASE_URL
    script:
      - { call: refund, args: { order_id: o-1 } }
  payments:
    env: PAYMENTS_URL
    idempotency: ietf
    routes:
      POST /refunds: { identity: [body.order_id], ids: re_, reply: { status: succeeded } }
expect:
  payments POST /refunds: 1
faults: [lost-reply]
holdFor: 100ms
