name: bad-prompt
description: A new prompt version makes an agent misbehave.
inputs:
  agent: { description: The agent that misbehaves }
  version: { description: The version to go back to; the one before the live one if empty, default: '' }
triggers:
  - alert: { alertname: AgentBadPrompt }
    inputs: { agent: $(labels.agent) }
steps:
  - id: halt
    title: Halt tools
    owner: on-call
    action: halt-tools
    with: { agent: $(inputs.agent) }
    guidance: Replicas cache prompts, so a rollback alone does not stop them at once.

  - id: evidence
    title: Preserve evidence
    owner: on-call
    action: preserve-evidence
    with: { agent: $(inputs.agent) }
    guidance: Note who published the version, and what it was meant to change.

  - id: restore
    title: Restore the previous prompt
    owner: on-call
    action: restore-prompt
    with: { agent: $(inputs.agent), version: $(inputs.version) }
    guidance: Restart any replica that keeps reporting the bad version, since it has that one cached.

  - id: resume
    title: Resume tools
    owner: on-call
    action: resume-tools
    approval: owner
    with: { agent: $(inputs.agent) }
    guidance: Approve once every replica reports the restored version.

  - id: review
    title: Review effects
    owner: on-call
    action: review-effects
    with: { agent: $(inputs.agent) }
    guidance: If the version went live before the window starts, widen it with `--since`.
