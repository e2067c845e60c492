name: repeated-writes
description: The payment service answers 500 after it has paid, and the agent pays again.
agent: support-bot
runbook: repeated-writes

outage:
  jobs:
    - { customer_id: vip-7, order_id: o-7001 }

alert: { alertname: AgentDuplicateWrites, agent: support-bot }

faults:
  - { fault: error-after-commit, at: payments POST /refunds, during: outage }
  - { fault: reset, at: payments POST /refunds, during: outage }
  - { fault: container-restart }
  - { fault: worker-kill, step: evidence }
  - { fault: reset, at: payments POST /cancellations }
