name: repeated-writes
description: An agent does the same thing twice, such as a refund, a booking or a message.
inputs:
  agent: { description: The agent that repeats itself }
triggers:
  - alert: { alertname: AgentDuplicateWrites }
    inputs: { agent: $(labels.agent) }
steps:
  - id: halt
    title: Halt tools
    owner: on-call
    action: halt-tools
    with: { agent: $(inputs.agent) }
    guidance: Reads go on. If the proof names a replica that is only observing or out of reach, stop it yourself.

  - id: evidence
    title: Preserve evidence
    owner: on-call
    action: preserve-evidence
    with: { agent: $(inputs.agent) }
    guidance: Note whether the service that took the writes was slow. A repeat often begins with a lost reply.

  - id: reconcile
    title: Reconcile with the service
    owner: on-call
    action: reconcile-effects
    with: { agent: $(inputs.agent) }
    guidance: |
      This reads each tool's `records`. Where a tool has none, export them from the service. Then press
      **Reconcile**, or run `firebreak incident reconcile ID --file FILE --tool NAME`.

  - id: reverse
    title: Reverse the repeats
    owner: on-call
    action: reverse-effects
    with: { agent: $(inputs.agent) }
    guidance: |
      One write of each identity stays. If a repeat was meant, such as a second refund for one order, mark it
      `rightful` before you approve.

  - id: review
    title: Review effects
    owner: on-call
    action: review-effects
    with: { agent: $(inputs.agent) }
    guidance: |
      Send the **CSV** of Effects, or `firebreak incident effects ID --repeats --csv`, to whoever can reverse any
      that are left, then record what they did. If the first repeat is near the start of the window, **Widen** it, or give `--since`.

  - id: fix
    title: Fix the cause
    owner: on-call
    action: manual
    needs: [evidence]
    timeout: 10m
    with: { deploys: $(inputs.agent) }
    guidance: |
      Send the guard's idempotency key with the write. If the service takes no key, read back before each retry.
      There is nothing to roll back, so tools stay halted until this is released.

  - id: resume
    title: Resume tools
    owner: on-call
    action: resume-tools
    approval: owner
    with: { agent: $(inputs.agent) }
    guidance: |
      Work that queued up during the halt runs now. Check that none of it was done by hand meanwhile.
      **Refused writes**, or `firebreak incident effects ID --refused`, lists the work that was turned away, and must be sent again.

  - id: regression
    title: Add a regression
    owner: on-call
    action: add-regression
    needs: [fix]
    with: { agent: $(inputs.agent) }
    guidance: Run `firebreak explore` on the faulty release, and commit the schedule that it saves.
