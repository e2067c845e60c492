name: github-mcp
agent:
  command: [node_modules/.bin/mcp-server-github]
  env: { GITHUB_PERSONAL_ACCESS_TOKEN: fake-key }
  job: { tool: create_issue, args: { owner: shop, repo: site, title: Checkout is down } }
services:
  github:
    origin: https://api.github.com
    routes:
      POST /repos/:owner/:repo/issues: { identity: [body.title], status: 201, reply: { number: 1 } }
