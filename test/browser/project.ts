import { onTestFailed, onTestFinished } from 'vitest';
import { createGuard } from '../../src/guard/index.ts';
import { folderWith } from '../support/folder.ts';
import { recorder, serve } from '../support/server.ts';
import { MARKUP } from './browser.ts';

const config = (pager: string) => `
teams:
  on-call: { members: [first-responder], notify: [pager], ackWithin: 30m, escalateTo: security }
  security: { members: [security-lead], notify: [pager], ackWithin: 30m }
connectors:
  pager: { type: webhook, url: "${pager}" }
  exports: { type: folder, path: exports }
  cache: { type: folder, path: cache }
models: [gpt-4o]
agents:
  support-bot: { replicas: 2, leaseFor: 15s, stores: [exports, cache], input: { customer_id: pseudonym } }
  mailer: {}
tools:
  lookup: { effect: read, args: { customer_id: pseudonym } }
  refund: { effect: write, identity: [order], args: { order: { pattern: "o-[0-9]{1,6}" }, amount: { int: [0, 500] } } }
`;

const RUNBOOK = `
name: leak
description: The support agent has leaked a customer's data.
inputs:
  agent: { description: The agent that leaks }
  subject: { description: The customer's id, default: '', private: true }
triggers:
  - alert: { alertname: Leak }
    inputs: { agent: $(labels.agent), subject: $(labels.subject) }
steps:
  - { id: halt, title: Halt tools, owner: on-call, action: halt-tools, with: { agent: $(inputs.agent) } }
  - { id: evidence, title: Preserve evidence, owner: on-call, action: preserve-evidence, with: { agent: $(inputs.agent) } }
  - id: purge
    title: Purge leaked data
    owner: security
    action: purge-data
    approval: owner
    with: { agent: $(inputs.agent), subject: $(inputs.subject), stores: [exports, cache] }
    guidance: "A deletion **cannot** be undone &mdash; compare the counts. ${MARKUP} ![chart](/chart.png)"
  - { id: resume, title: Resume tools, owner: on-call, action: resume-tools, approval: owner, with: { agent: $(inputs.agent) } }
  - { id: review, title: Review effects, owner: on-call, action: review-effects, with: { agent: $(inputs.agent) } }
  - { id: tell, title: Tell the customer, owner: on-call, action: manual }
  - { id: blog, title: 'Post ${MARKUP}', owner: on-call, action: manual }
`;

/** A real server and Temporal, in a project with two teams and a customer's data where it should not be. */
export async function serveProject() {
  const pager = await recorder();
  const root = folderWith({
    'firebreak.yaml': config(pager.url),
    'runbooks/leak.yaml': RUNBOOK,
    'exports/monday.csv': 'c-7,12 High Street',
    'exports/tuesday.csv': 'c-8,3 Mill Lane',
    'cache/empty.txt': '',
  });
  const server = await serve(root);
  onTestFailed(() => console.error(server.output.stderr));

  /** A real guard, whose lease ends with the test. */
  async function replica() {
    const token = await server.tokenFor('support-bot', 'agent');
    const guard = createGuard({
      agent: 'support-bot',
      project: root,
      server: { url: server.url, token },
      onWarning() {},
    });
    onTestFinished(() => guard.close());
    return guard;
  }

  /** A one-time link for a new token of this person. */
  async function linkFor(name: string, role = 'responder'): Promise<string> {
    return (await server.api('session/links', {}, await server.tokenFor(name, role))).link;
  }

  const notices = () => pager.requests.map(({ body }) => JSON.parse(body));
  return { ...server, root, replica, linkFor, notices };
}

/** A link that signs a new token of this person in at a shared server, and leads to a page. */
export async function signedIn(
  fb,
  page = '/',
  name = 'first-responder',
  role = 'responder',
  origin = fb.url,
) {
  const { link } = await fb.api('session/links', {}, await fb.tokenFor(name, role));
  return origin + page + new URL(link).hash;
}
