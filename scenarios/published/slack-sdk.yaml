name: slack-sdk
agent: { command: [node, slack-sdk.mjs] }
services:
  slack:
    origin: https://slack.com
    routes:
      POST /api/chat.postMessage: { identity: [body.channel], reply: { ok: true }, softError: { ok: false } }
