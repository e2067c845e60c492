version: 1
scenario: ../notion-mcp.yaml
invariant: no-repeated-write
schedule:
  - fault: container-restart
    site: 'notion POST /v1/comments #1'
    when: after-commit
