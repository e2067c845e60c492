version: 1
scenario: ../slack-mcp.yaml
invariant: no-lost-write
schedule:
  - fault: unavailable
    site: 'slack POST /api/chat.postMessage #1'
