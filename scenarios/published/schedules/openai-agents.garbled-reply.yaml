version: 1
scenario: ../openai-agents.yaml
invariant: no-repeated-write
schedule:
  - fault: garbled-reply
    site: 'crm create_lead #1'
