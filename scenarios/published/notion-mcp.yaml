name: notion-mcp
agent:
  command: [node_modules/.bin/notion-mcp-server]
  env: { NOTION_TOKEN: fake-key }
  job:
    tool: API-create-a-comment
    args: { parent: { page_id: p-1 }, rich_text: [{ text: { content: Refunded. } }] }
services:
  notion:
    origin: https://api.notion.com
    openapi: node_modules/@notionhq/notion-mcp-server/scripts/notion-openapi.json
