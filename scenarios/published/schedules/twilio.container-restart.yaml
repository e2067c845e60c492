version: 1
scenario: ../twilio.yaml
invariant: no-repeated-write
schedule:
  - fault: container-restart
    site: 'twilio POST /2010-04-01/Accounts/:sid/Messages.json #1'
    when: after-commit
