name: airtable-mcp
agent:
  command: [node_modules/.bin/airtable-mcp-server]
  env: { AIRTABLE_API_KEY: fake-key }
  job: { tool: create_record, args: { baseId: app1, tableId: tbl1, fields: { Order: o-1 } } }
services:
  airtable:
    origin: https://api.airtable.com
    routes:
      POST /v0/:base/:table: { identity: [body.fields.Order], ids: rec, reply: { fields: $(body.fields) } }
