name: langgraph
agent: { command: [envs/langgraph/bin/python, graph.py], ready: { port: 8099 }, job: { request: POST / } }
services:
  model: { origin: https://api.openai.com, script: [{ call: refund, args: { order_id: o-1 } }] }
  payments: { origin: https://pay.example, routes: { POST /refunds: { identity: [body.order_id] } } }
