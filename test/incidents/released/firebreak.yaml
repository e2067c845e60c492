agents:
  bot: {}
teams:
  on-call: {}
  slow: { ackWithin: 1h, escalateTo: on-call }
  unreachable: { notify: [hook] }
connectors:
  hook: { type: webhook, url: 'http://127.0.0.1:9' }
