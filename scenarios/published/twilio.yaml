name: twilio
agent: { command: [node, twilio.mjs] }
services:
  twilio:
    origin: https://api.twilio.com
    routes:
      POST /2010-04-01/Accounts/:sid/Messages.json: { identity: [body.To], status: 201, reply: { sid: SM1 } }
