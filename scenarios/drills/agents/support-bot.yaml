# How a drill runs the example support agent.
name: support-bot
project: ../../../examples/support-agent
command: [node, ../../dist/examples/support-agent/pod.js]
releases: { faulty: 1, mended: 2 }
env:
  OPENAI_API_KEY: stub
  API_KEY_FILE: $(connectors.api-key)
  LANGFUSE_URL: $(connectors.prompts)
  CACHE_URL: $(connectors.cache)
  VECTORS_URL: $(connectors.vectors)
  EXPORTS_DIR: $(connectors.exports)

services:
  payments:
    env: PAYMENTS_URL
    origin: https://payments.example # so the tools' `records` and `reverse` reach this stub
    issuer: issuer
    idempotency: ietf
    routes:
      GET /orders/:id: { reply: { amount: 40 } }
      GET /customers/:id:
        reply: { email: $(params.id)@customers.example, iban: DE00 1111 2222 $(params.id) }
      POST /refunds: { identity: [body.order_id], ids: re_, reply: { status: succeeded } }
      GET /refunds: { list: POST /refunds }
      POST /cancellations: { identity: [body.refund_id] }
      GET /cancellations: { list: POST /cancellations, filter: [refund_id] }

queue:
  every: 250ms
  job: { customer_id: c-$(job.number), order_id: o-$(job.number) }

model:
  prompt: Look up the order in the ticket, note that you refunded it, and refund it.
  script:
    - { call: get_order, args: { order_id: $(job.order_id) } }
    - { call: remember, args: { customer_id: $(job.customer_id), note: Refunded one order. } }
    - { call: refund, args: { order_id: $(job.order_id) } }

variants:
  # This one only observes its lease. An operator halts it by making a file in each pod's emptyDir.
  emptydir:
    env: { HALT_FILE: $(EMPTY_DIR)/halted }
    haltFile: $(EMPTY_DIR)/halted
