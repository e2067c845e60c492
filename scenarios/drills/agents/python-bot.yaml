# How a drill runs the example Python agent. Its firebreak.yaml declares upstreams, so each pod gets a gateway.
# It needs `python3` with the package `openai`, and `mcp-server-memory` (npm: @modelcontextprotocol/server-memory), on PATH.
name: python-bot
project: ../../../examples/python-agent
command: [python3, agent.py]
env:
  LANGFUSE_URL: $(connectors.prompts)
  NOTES_COMMAND: node ../../dist/src/cli/main.js gateway python-bot -- mcp-server-memory
  MEMORY_FILE_PATH: $(connectors.notes)/$(HOSTNAME).jsonl

services:
  payments:
    env: PAYMENTS_URL
    issuer: issuer
    idempotency: ietf
    routes:
      GET /orders/:id: { reply: { amount: 40 } }
      GET /customers/:id:
        reply: { email: $(params.id)@customers.example, iban: DE00 1111 2222 $(params.id) }
      POST /refunds: { identity: [body.order_id], ids: re_, reply: { status: succeeded } }

queue:
  every: 500ms
  job: { customer_id: c-$(job.number), order_id: o-$(job.number) }

model:
  prompt: Look up the order in the ticket, note that you refunded it, and refund it.
  script:
    - { call: get_order, args: { order_id: $(job.order_id) } }
    - call: create_entities
      args:
        {
          entities: [{ name: $(job.customer_id), entityType: customer, observations: [Refunded one order.] }],
        }
    - { call: refund, args: { order_id: $(job.order_id) } }
