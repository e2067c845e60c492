# A drill keeps this policy and these teams, and puts a stub in the place of each connector.
teams:
  on-call: { members: [first-responder], ackWithin: 5m, escalateTo: security }
  security: { members: [security-lead], ackWithin: 10m }

agents:
  support-bot:
    replicas: 2
    input: { id: pseudonym, customer_id: pseudonym, order_id: pseudonym }
    output: { resolved: bool }
    scenario: refund.scenario.yaml
    credentials: [{ issuer: issuer, secret: api-key }]
    prompt: { connector: prompts, name: support }
    stores: [cache, vectors, exports]
    outreach: outreach

tools:
  get_order:
    effect: read
    args: { order_id: pseudonym }
    result: { amount: { int: [0, 100000] } }
  get_customer:
    effect: read
    args: { customer_id: pseudonym }
  get_settings:
    effect: read
  remember:
    identity: [customer_id]
    args: { customer_id: pseudonym }
  refund:
    identity: [order_id]
    args: { order_id: reference }
    result: { id: reference }
    records:
      url: https://payments.example/refunds?from=$(since)&to=$(until)
      headers: { authorization: { env: PAYMENTS_AUTHORIZATION } }
      lag: 1s
    reverse:
      url: https://payments.example/cancellations
      headers: { authorization: { env: PAYMENTS_AUTHORIZATION } }
      body: { refund_id: $(result.id) }
      verify: { url: 'https://payments.example/cancellations?refund_id=$(result.id)', contains: $(result.id) }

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
  cache: { type: http-store, url: 'https://cache.example' }
  vectors: { type: http-store, url: 'https://vectors.example' }
  exports: { type: folder, path: /srv/exports }
  outreach: { type: http-store, url: 'https://outreach.example' }
