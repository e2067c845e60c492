version: 1
scenario: ../langgraph.yaml
invariant: no-repeated-write
schedule:
  - fault: container-restart
    site: 'payments POST /refunds #1'
    when: after-commit
