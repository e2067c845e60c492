name: nodemailer
agent: { command: [node, nodemailer.mjs] }
services:
  mail:
    protocol: smtp
    origin: smtp://smtp.postmarkapp.com:2525
    routes:
      SEND: { identity: [body.to] }
