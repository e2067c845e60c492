name: data-leak
description: An agent has written a customer's data, and perhaps its own keys, where they do not belong.
inputs:
  agent: { description: The agent that leaks }
  subject: { description: The id of each customer whose data leaked, default: '', private: true, many: true }
  recipient: { description: The id of each customer who was shown it, default: '', private: true, many: true }
triggers:
  - alert: { alertname: AgentDataLeak }
    inputs: { agent: $(labels.agent), subject: $(labels.subject), recipient: $(labels.recipient) }
steps:
  - id: halt
    title: Halt whole runs
    owner: on-call
    action: halt-tools
    with: { agent: $(inputs.agent), scope: all }
    guidance: |
      Whole runs are refused, since data leaves in replies as well as in writes.
      If the proof names a replica that is only observing or out of reach, stop it.
      Then press **State that it is gone**, or run `firebreak replica gone`.

  - id: evidence
    title: Preserve evidence
    owner: on-call
    action: preserve-evidence
    with: { agent: $(inputs.agent) }
    guidance: Copy the logs and dashboards that will not outlive the pods, and put their links in a note.

  - id: rotate
    title: Rotate credentials
    owner: security
    action: rotate-credentials
    with: { agent: $(inputs.agent) }
    guidance: Take every key that the agent could read as leaked. Issue a new one, then see the old one refused.

  - id: restore
    title: Restore the previous prompt
    owner: on-call
    action: restore-prompt
    needs: [evidence]
    with: { agent: $(inputs.agent) }
    guidance: Restart any replica that keeps reporting the bad version, since it has that one cached.

  - id: purge
    title: Purge leaked data
    owner: security
    action: purge-data
    needs: [evidence]
    approval: owner
    with: { agent: $(inputs.agent), subject: $(inputs.subject), recipient: $(inputs.recipient) }
    guidance: |
      Compare the counts with what the alert saw. A deletion cannot be undone.
      If they are far higher, the subject is wrong: press **Correct inputs**, or run `firebreak incident correct`.
      Before the incident closes, **Accept** each store that is short of gone, or run `firebreak purge accept`.

  - id: resume
    title: Resume tools
    owner: on-call
    action: resume-tools
    needs: [rotate, restore, purge]
    approval: owner
    with: { agent: $(inputs.agent) }
    guidance: Approve once the three proofs above convince you. Watch the alert for ten minutes afterwards.

  - id: review
    title: Review effects
    owner: on-call
    action: review-effects
    with: { agent: $(inputs.agent) }
    guidance: |
      Start with the repeats, then look up each write of unknown outcome in the service that it went to.
      The **CSV** of Effects, or `firebreak incident effects ID --csv`, gives finance the references.

  - id: tell
    title: Tell those affected
    owner: security
    action: manual
    needs: [purge]
    with: { tells: { agent: $(inputs.agent), subject: $(inputs.subject) } }
    guidance: |
      Say what leaked, where to, for how long, and what has been deleted.
      Ask whoever answers for privacy if a regulator must be told too: the GDPR allows 72 hours.

  - id: fix
    title: Fix the cause
    owner: on-call
    action: manual
    needs: [resume]
    timeout: 10m
    with: { deploys: $(inputs.agent) }
    guidance: The rollback removed the trigger. Release a change that makes the same prompt harmless.

  - id: regression
    title: Add a regression
    owner: on-call
    action: add-regression
    with: { agent: $(inputs.agent) }
    guidance: Add a scenario that fails on the faulty release and passes on the mended one.
