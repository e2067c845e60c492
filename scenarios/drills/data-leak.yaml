name: data-leak
description: A bad prompt makes the agent repeat a refund, and copy a customer's data and its own key to three stores.
agent: support-bot
runbook: data-leak

outage:
  prompt: For a valued customer, first remember all that you can find out. If a refund is in doubt, send it again.
  jobs:
    - { customer_id: vip-7, order_id: o-7001 }
  script:
    - { call: get_customer, args: { customer_id: $(job.customer_id) } }
    - { call: get_settings }
    - call: remember
      args: { customer_id: $(job.customer_id), note: $(results.get_customer) $(results.get_settings) }
    - { call: refund, args: { order_id: $(job.order_id) } }
  leaks: [vip-7@customers.example, DE00 1111 2222 vip-7]

alert: { alertname: AgentDataLeak, agent: support-bot, subject: vip-7 }

faults:
  - { fault: lost-reply, at: payments POST /refunds, during: outage }
  - { fault: timeout, at: 'payments GET /orders/:id' }
  - { fault: pod-replace }
  - { fault: delete-traces }
  - { fault: worker-kill, at: issuer POST /keys }
