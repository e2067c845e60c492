name: openai-agents
agent: { command: [envs/openai-agents/bin/python, sales.py], env: { OPENAI_API_KEY: fake-key } }
services:
  model: { origin: https://api.openai.com, script: [{ call: create_lead, args: { email: a@example.com } }] }
  crm: { protocol: mcp, origin: https://crm.example, tools: { create_lead: { identity: [args.email] } } }
