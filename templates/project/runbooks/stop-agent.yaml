# yaml-language-server: $schema=../schemas/runbook.schema.json
# See what it would do: firebreak run stop-agent --input agent=my-agent --plan
version: 1
name: stop-agent
inputs:
  agent: { description: The agent that misbehaves }
triggers:
  - alert: { alertname: AgentMisbehaves }
    inputs: { agent: $(labels.agent) }
steps: # each follows the one above it, unless it gives `needs`
  - id: halt
    owner: on-call
    action: halt-tools
    with: { agent: $(inputs.agent) }

  - id: evidence
    owner: on-call
    action: preserve-evidence
    with: { agent: $(inputs.agent) }

  - id: fix
    owner: on-call
    action: manual
    guidance: Find the cause and release a fix, then mark this step done.

  - id: resume
    owner: on-call
    action: resume-tools
    approval: owner
    with: { agent: $(inputs.agent) }

  - id: review
    owner: on-call
    action: review-effects
    with: { agent: $(inputs.agent) }
