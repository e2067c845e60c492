name: runaway-agent
description: An agent calls a write tool more often, or for larger sums, than its limit allows.
inputs:
  agent: { description: The agent that ran away }
  tool: { description: The tool whose limit tripped }
triggers:
  - alert: { alertname: AgentWriteLimit }
    inputs: { agent: $(labels.agent), tool: $(labels.tool) }
steps:
  - id: halt
    title: Halt the tool
    owner: on-call
    action: halt-tools
    with: { agent: $(inputs.agent), tools: [$(inputs.tool)] }
    guidance: Its other tools go on. If they misbehave too, press **Halt** on its card, or run `firebreak halt`.

  - id: evidence
    title: Preserve evidence
    owner: on-call
    action: preserve-evidence
    with: { agent: $(inputs.agent) }
    guidance: Many writes in one run are a loop. One in each of many runs is a surge of work, or a bad prompt.

  - id: review
    title: Review effects
    owner: on-call
    action: review-effects
    with: { agent: $(inputs.agent) }
    guidance: |
      The writes within the limit were sent, and may be as wrong as the one that tripped it.
      If the limit's period is longer than the window, widen that with `--since`.

  - id: fix
    title: Fix the cause, or raise the limit
    owner: on-call
    action: manual
    needs: [evidence]
    timeout: 10m
    guidance: |
      If the writes were wanted, raise `limit` in firebreak.yaml and restart the agent, whose guard reads it.
      If not, release a fix or roll the prompt back.

  - id: resume
    title: Resume the tool
    owner: on-call
    action: resume-tools
    approval: owner
    with: { agent: $(inputs.agent) }
    guidance: |
      The limit still counts the writes of its period, and trips again if it has no room.
      The agent's card and `firebreak claims` show that.
      **Refused writes**, or `firebreak incident effects ID --refused`, lists the jobs that were turned away.
