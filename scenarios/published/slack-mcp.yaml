name: slack-mcp
agent:
  command: [node_modules/.bin/mcp-server-slack]
  env: { SLACK_BOT_TOKEN: fake-key, SLACK_TEAM_ID: T1 }
  job: { tool: slack_post_message, args: { channel_id: C1, text: Refunded. } }
services:
  slack:
    origin: https://slack.com
    routes:
      POST /api/chat.postMessage: { reply: { ok: true }, softError: { ok: false, error: channel_not_found } }
