name: sendgrid
agent: { command: [node, sendgrid.mjs] }
services:
  sendgrid:
    origin: https://api.sendgrid.com
    routes:
      POST /v3/mail/send: { identity: [body.subject], status: 202 }
