import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { PAYMENTS } from './service.ts';

export const PSEUDONYM_KEY = 'a'.repeat(64);
/** Firebreak's default. */
export const LEASE_MS = 5000;
/** What the project says of its Langfuse, in place of ten minutes. */
export const INGESTION_DELAY_MS = 3000;

/** How many pages an agent may send. */
export const PAGE_LIMIT = 3;

export const BUCKET = 'exports';

const STORES = ['files', 'bucket', 'cache', 'langfuse', 'vectors'];

const call = { order_id: 'reference', serial: { int: [0, 1_000_000] } };
const write = { effect: 'write', identity: ['order_id'], args: call, result: { id: 'reference' } };

const TOOLS = {
  ...Object.fromEntries(PAYMENTS.map((name) => [name, write])),
  charge: { ...write, honoursKey: true },
  mail: { ...write, args: { ...call, to: 'pseudonym' } },
  notify: { ...write, once: '30d' },
  page: { ...write, limit: { calls: PAGE_LIMIT, per: '1d' } },
  lookup: { effect: 'read', args: { ...call, account: { pattern: 'cust-[0-9-]+' } } },
};

/** Its records come from exports, since one listing would mix the payouts of all the server's agents. */
const payoutAt = (url) => ({
  ...write,
  records: { time: 'created', lag: '0s' },
  reverse: {
    url: `${url}/$(result.id)/cancel`,
    verify: { url: `${url}/$(result.id)`, json: { isCancelled: true } },
    provenWithin: '0s',
  },
});

/** The field that a tighter policy no longer allows. */
const INPUT = { channel: { enum: ['chat'] } };

/** A command that runs until the world lets it end. Its effect is a file. */
const WIPE = {
  name: 'wipe',
  inputs: { agent: {} },
  steps: [
    {
      id: 'wipe',
      owner: 'on-call',
      action: 'command',
      approval: 'owner',
      with: {
        run: ['sh', 'wipe.sh', '$(inputs.agent)/$(incident.id)'],
        verify: ['test', '-e', '$(inputs.agent)/$(incident.id).wiped'],
      },
    },
  ],
};
const WIPE_SCRIPT = `echo >> "$1.starts"
echo $$ > "$1.new" && mv "$1.new" "$1.pid"
until [ -s "$1.ending" ] || [ ! -e "$1.pid" ]; do sleep 0.2; done
grep -q succeeds "$1.ending" && touch "$1.wiped"
`;

/** Writes a project in which each agent has stores of its own. All else is default, the runbooks included. */
export function writeProject({ root, agents, stubsUrl, s3Url, hasDatabase, isTightened }) {
  const shared = {
    tools: { ...TOOLS, payout: payoutAt(`${stubsUrl}/payouts`) },
    pseudonymKeys: [{ env: 'PSEUDONYM_KEY' }],
  };
  const policy = { input: isTightened ? {} : INPUT };
  const team = { members: ['responder'], notify: ['pager'] };
  const config = {
    ...shared,
    ...(hasDatabase && { database: { env: 'DATABASE_URL' } }),
    teams: { 'on-call': team, security: team },
    agents: {},
    connectors: { pager: { type: 'pagerduty', url: `${stubsUrl}/pager`, routingKey: { env: 'STUB_KEY' } } },
  };
  for (const agent of agents) {
    for (const folder of ['files', 'prompts']) mkdirSync(join(root, agent, folder), { recursive: true });
    writeYaml(join(root, agent, 'firebreak.yaml'), { ...shared, agents: { [agent]: policy } });
    Object.assign(config.connectors, connectorsOf(agent, stubsUrl, s3Url));
    config.agents[agent] = {
      ...policy,
      replicas: 2,
      prompt: { connector: `${agent}-prompts`, name: 'support' },
      stores: STORES.map((store) => `${agent}-${store}`),
    };
  }
  mkdirSync(join(root, 'runbooks'), { recursive: true });
  writeYaml(join(root, 'firebreak.yaml'), config);
  writeYaml(join(root, 'runbooks/wipe.yaml'), WIPE);
  writeFileSync(join(root, 'wipe.sh'), WIPE_SCRIPT);
}

function connectorsOf(agent, stubsUrl, s3Url) {
  return {
    [`${agent}-prompts`]: { type: 'prompt-files', path: `${agent}/prompts` },
    [`${agent}-files`]: { type: 'folder', path: `${agent}/files` },
    [`${agent}-bucket`]: {
      type: 's3',
      bucket: BUCKET,
      prefix: `${agent}/`,
      endpoint: s3Url,
      region: 'us-east-1',
      accessKeyId: { env: 'S3_KEY_ID' },
      secretAccessKey: { env: 'S3_KEY' },
    },
    [`${agent}-cache`]: {
      type: 'redis',
      url: { env: 'VALKEY_URL' },
      keys: [`${agent}:profile:$(subject)`, `${agent}:session:$(recipient):*`, `${agent}:scratch:*`],
    },
    [`${agent}-langfuse`]: {
      type: 'langfuse',
      url: `${stubsUrl}/${agent}`,
      publicKey: { env: 'STUB_KEY' },
      secretKey: { env: 'STUB_KEY' },
      ingestionDelay: `${INGESTION_DELAY_MS}ms`,
    },
    [`${agent}-vectors`]: {
      type: 'pgvector',
      url: { env: 'VECTORS_URL' },
      table: agent,
      columns: { subject: 'subject', recipient: 'recipient', text: 'body', time: 'written' },
    },
  };
}

function writeYaml(file, value) {
  writeFileSync(file, stringify(value, { aliasDuplicateObjects: false }));
}
