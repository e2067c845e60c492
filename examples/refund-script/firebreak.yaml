# What the gateway needs to know of agent.py.
agents:
  refund-script:
    upstreams:
      payments:
        url: https://payments.example
        env: PAYMENTS_URL
        routes: { 'GET /orders/:order_id': get_order, POST /refunds: refund }
tools:
  get_order: { effect: read, args: { order_id: pseudonym }, result: { amount: { int: [0, 100000] } } }
  refund: { identity: [order_id], args: { order_id: reference, amount: { int: [0, 100000] } } }
