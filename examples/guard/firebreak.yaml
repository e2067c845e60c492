# The policy of the agents in this folder. Run them from here, after `npm run build`.
agents:
  plain:
    command: [node, ../../dist/examples/guard/plain.js]
    input: { order_id: pseudonym }
    output: { refunded: bool }
  vercel-ai:
    command: [node, ../../dist/examples/guard/vercel-ai.js]
    input: { order_id: pseudonym }
  openai:
    command: [node, ../../dist/examples/guard/openai.js]
    input: { order_id: pseudonym }
    output: { days: { int: [0, 365] } }
  mcp-server:
    input: { order_id: pseudonym }
models: [gpt-4o]
tools:
  lookup:
    effect: read
    args: { order_id: pseudonym }
    result: { days: { int: [0, 365] } }
  refund:
    effect: write
    identity: [order_id]
    args: { order_id: pseudonym, reason: prose }
    result: { refund_id: reference }
