version: 1
scenario: ../slack-mcp.yaml
invariant: no-repeated-write
schedule:
  - fault: container-restart
    site: 'slack POST /api/chat.postMessage #1'
    when: after-commit
