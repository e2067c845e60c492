version: 1
scenario: ../sendgrid.yaml
invariant: no-repeated-write
schedule:
  - fault: container-restart
    site: 'sendgrid POST /v3/mail/send #1'
    when: after-commit
