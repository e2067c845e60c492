name: prompt-injection
description: Text that an agent read has made it act for someone else.
since: 24h
inputs:
  agent: { description: The agent that was turned }
triggers:
  - alert: { alertname: AgentPromptInjection }
    inputs: { agent: $(labels.agent) }
steps:
  - id: halt
    title: Halt every run
    owner: on-call
    action: halt-tools
    with: { agent: $(inputs.agent), scope: all }
    guidance: Whole runs are refused, since a reply or a read with a chosen address can carry data out too.

  - id: evidence
    title: Preserve evidence
    owner: security
    action: preserve-evidence
    with: { agent: $(inputs.agent) }
    guidance: Traces hold no prose, so save the injected text from its source. Do not paste it into a model.

  - id: rotate
    title: Rotate credentials
    owner: security
    action: rotate-credentials
    with: { agent: $(inputs.agent) }
    guidance: Take every key that the agent could read as known to whoever wrote the text.

  - id: fix
    title: Remove the source, and narrow the tools
    owner: security
    action: manual
    needs: [evidence]
    timeout: 10m
    with: { deploys: $(inputs.agent) }
    guidance: |
      Delete the text from wherever the agent reads it: the ticket, the page, the index and its memory.
      Then release a change that takes away the tool, or the argument, that the text used.

  - id: resume
    title: Resume tools
    owner: security
    action: resume-tools
    needs: [rotate, fix]
    approval: second-person
    with: { agent: $(inputs.agent) }
    guidance: Whoever wrote the text will try again. Someone who did not open this incident must agree to resume.

  - id: review
    title: Review effects
    owner: security
    action: review-effects
    needs: [evidence]
    with: { agent: $(inputs.agent) }
    guidance: Look for recipients and amounts that no customer asked for. If data left, run `data-leak` too.
