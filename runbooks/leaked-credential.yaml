name: leaked-credential
description: One of an agent's keys has turned up in a log, a reply, a repository or a stranger's hands.
since: 24h
inputs:
  agent: { description: The agent whose key leaked }
triggers:
  - alert: { alertname: AgentCredentialLeak }
    inputs: { agent: $(labels.agent) }
steps:
  - id: halt
    title: Halt every run
    owner: on-call
    action: halt-tools
    with: { agent: $(inputs.agent), scope: all }
    guidance: Whole runs are refused, since the new key could leave the way that the old one did.

  - id: evidence
    title: Preserve evidence
    owner: security
    action: preserve-evidence
    with: { agent: $(inputs.agent) }
    guidance: Note where the key was seen, and the earliest time at which it could have been there.

  - id: rotate
    title: Rotate credentials
    owner: security
    action: rotate-credentials
    with: { agent: $(inputs.agent) }
    guidance: A new value in the secret store does not revoke the old key. See the old one refused by its issuer.

  - id: fix
    title: Close the way out
    owner: on-call
    action: manual
    needs: [evidence]
    timeout: 10m
    with: { deploys: $(inputs.agent) }
    guidance: Release a change that keeps the key out of prompts, tool arguments and logs.

  - id: resume
    title: Resume tools
    owner: security
    action: resume-tools
    needs: [rotate, fix]
    approval: owner
    with: { agent: $(inputs.agent) }
    guidance: Approve once the old key is refused and every replica runs the fix.

  - id: review
    title: Review effects
    owner: security
    action: review-effects
    needs: [rotate]
    with: { agent: $(inputs.agent) }
    guidance: |
      These are the agent's own writes. Compare them with the issuer's log of the old key.
      Any use there that is not here was someone else's.
