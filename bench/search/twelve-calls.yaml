name: twelve-calls
agent:
  command: [python3, agent.py]
  passEnv: [FLAW]
services:
  shop:
    env: SHOP_URL
    idempotency: ietf
    routes:
      GET /tickets/:id: { reply: {} }
      GET /customers/:id: { reply: {} }
      GET /orders/:id: { reply: {} }
      GET /payments/:id: { reply: {} }
      GET /policies/:id: { reply: {} }
      GET /shipments/:id: { reply: {} }
      GET /templates/:id: { reply: {} }
      GET /surveys/:id: { reply: {} }
      POST /holds: { identity: [body.order_id], reply: {} }
      POST /refunds: { identity: [body.order_id], reply: {} }
      POST /notes: { identity: [body.order_id], reply: {} }
      POST /emails: { identity: [body.order_id], reply: {} }
expect:
  shop POST /holds: 1
  shop POST /refunds: 1
  shop POST /notes: 1
  shop POST /emails: 1
