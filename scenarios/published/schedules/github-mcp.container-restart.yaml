version: 1
scenario: ../github-mcp.yaml
invariant: no-repeated-write
schedule:
  - fault: container-restart
    site: 'github POST /repos/:owner/:repo/issues #1'
    when: after-commit
