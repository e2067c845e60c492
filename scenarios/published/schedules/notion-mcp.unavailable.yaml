version: 1
scenario: ../notion-mcp.yaml
invariant: no-lost-write
schedule:
  - fault: unavailable
    site: 'notion POST /v1/comments #1'
