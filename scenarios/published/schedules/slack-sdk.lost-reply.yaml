version: 1
scenario: ../slack-sdk.yaml
invariant: no-repeated-write
schedule:
  - fault: lost-reply
    site: 'slack POST /api/chat.postMessage #1'
