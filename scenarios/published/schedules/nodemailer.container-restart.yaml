version: 1
scenario: ../nodemailer.yaml
invariant: no-repeated-write
schedule:
  - fault: container-restart
    site: 'mail SEND #1'
    when: after-commit
