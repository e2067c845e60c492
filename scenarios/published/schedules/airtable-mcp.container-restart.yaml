version: 1
scenario: ../airtable-mcp.yaml
invariant: no-repeated-write
schedule:
  - fault: container-restart
    site: 'airtable POST /v0/:base/:table #1'
    when: after-commit
