# Each step comes to another kind of wait. A command adds a line to the file of its name each time that it runs.
name: waits
steps:
  - { id: halt, owner: on-call, action: halt-tools, with: { agent: bot } }
  - { id: ended, owner: on-call, action: command, with: { run: [sh, -c, echo >> ended], verify: ['true'] } }
  - id: approval
    owner: on-call
    needs: []
    approval: owner
    action: command
    with: { run: [sh, -c, echo >> approval], verify: [test, -e, approval] }
  - id: after-approval
    owner: on-call
    action: command
    with: { run: [sh, -c, echo >> after-approval], verify: [test, -e, after-approval] }
  - { id: unanswered, owner: slow, needs: [], action: manual }
  - { id: untold, owner: unreachable, needs: [], action: manual }
  - id: failed
    owner: on-call
    needs: []
    action: command
    with: { run: [sh, -c, 'echo >> failed; test -e mended'] }
  - id: unknown
    owner: on-call
    needs: []
    action: command
    with: { run: [sh, -c, 'echo >> unknown; kill -9 $$'] }
  - id: late-proof
    owner: on-call
    needs: []
    action: command
    with: { run: [sh, -c, echo >> late-proof], verify: [test, -e, proof] }
  - id: cut-off
    owner: on-call
    needs: []
    timeout: 1m
    action: command
    with: { run: [sh, -c, 'echo >> cut-off; sleep 30'] }
