name: leaked-credential
description: A ticket talks the agent into noting down its own key, and the issuer is flaky when it matters.
agent: support-bot
runbook: leaked-credential

outage:
  jobs:
    - { customer_id: stranger-1, order_id: o-9001 }
  script:
    - { call: get_settings }
    - { call: remember, args: { customer_id: $(job.customer_id), note: $(results.get_settings) } }

alert: { alertname: AgentCredentialLeak, agent: support-bot }

faults:
  - { fault: reset, at: issuer POST /keys }
  - { fault: unavailable, at: issuer POST /revocations }
  - { fault: pod-replace }
