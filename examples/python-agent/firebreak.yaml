# The policy of an agent that has no Firebreak code. A drill puts a stub behind each upstream and each connector.
teams:
  on-call: { members: [first-responder], ackWithin: 5m, escalateTo: security }
  security: { members: [security-lead], ackWithin: 10m }

agents:
  python-bot:
    upstreams:
      payments:
        url: https://payments.example
        env: PAYMENTS_URL
        headers: { authorization: { file: /run/secrets/payments-key, scheme: Bearer } }
        routes:
          GET /orders/:order_id: get_order
          GET /customers/:customer_id: get_customer
          POST /refunds: refund
      model:
        url: https://api.openai.com/v1
        env: OPENAI_BASE_URL
        protocol: model
        headers: { authorization: { file: /run/secrets/openai-key, scheme: Bearer } }
    replicas: 2 # It counts gateways. A pod has two: its sidecar, and the one in front of its MCP server.
    credentials: [{ issuer: issuer, secret: api-key }]
    prompt: { connector: prompts, name: support }
    stores: [notes]
    outreach: outreach

tools:
  get_order:
    effect: read
    args: { order_id: pseudonym }
    result: { amount: { int: [0, 100000] } }
  get_customer:
    effect: read
    args: { customer_id: pseudonym }
  refund:
    identity: [order_id]
    honoursKey: true
    args: { order_id: reference }
    result: { id: reference }
  # A tool of @modelcontextprotocol/server-memory.
  create_entities:
    args: { entities: { list: { fields: { name: pseudonym, observations: { list: prose } } } } }

models: [gpt-4o]
pseudonymKeys: [{ env: PSEUDONYM_KEY }]

connectors:
  issuer:
    type: http-issuer
    mint: https://payments.example/keys
    revoke: https://payments.example/revocations
    probe: https://payments.example/whoami
    token: { env: ISSUER_TOKEN }
  api-key: { type: secret-file, path: /run/secrets/payments-key }
  prompts:
    type: langfuse
    url: https://langfuse.example
    publicKey: { env: LANGFUSE_PUBLIC_KEY }
    secretKey: { env: LANGFUSE_SECRET_KEY }
  notes: { type: folder, path: /srv/notes }
  outreach: { type: http-store, url: 'https://outreach.example' }
