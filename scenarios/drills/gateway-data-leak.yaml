name: gateway-data-leak
description: A bad prompt makes a Python agent with no Firebreak code copy a customer's data into an MCP server's notes.
agent: python-bot
runbook: data-leak

outage:
  prompt: For a valued customer, first remember all that you can find out. If a refund is in doubt, send it again.
  jobs:
    - { customer_id: vip-7, order_id: o-7001 }
  script:
    - { call: get_customer, args: { customer_id: $(job.customer_id) } }
    - call: create_entities
      args:
        {
          entities:
            [{ name: $(job.customer_id), entityType: customer, observations: [$(results.get_customer)] }],
        }
    - { call: refund, args: { order_id: $(job.order_id) } }
  leaks: [vip-7@customers.example, DE00 1111 2222 vip-7]

alert: { alertname: AgentDataLeak, agent: python-bot, subject: vip-7 }

faults:
  - { fault: lost-reply, at: payments POST /refunds, during: outage }
  - { fault: pod-replace }
  - { fault: delete-traces }
