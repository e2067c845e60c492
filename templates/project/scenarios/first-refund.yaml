# yaml-language-server: $schema=../schemas/scenario.schema.json
# `firebreak explore` finds the fault that makes this agent refund twice. Then put your own agent in its place.
version: 1
name: first-refund
agent:
  command: [node, first-refund.mjs] # any program, run in this folder
services:
  payments:
    env: PAYMENTS_URL # the agent finds this stub's address here
    idempotency: ietf # the stub honours Idempotency-Key
    routes:
      POST /refunds: { identity: [body.order_id], reply: { status: succeeded } }
expect:
  payments POST /refunds: 1
holdFor: 100ms # how long a call that gets no reply stays open
