import { Document, isMap, isScalar, visit } from 'yaml';
import { inert } from '../../wording.ts';
import type { Job } from '../command-agent.ts';
import type { Draft } from './draft.ts';
import type { ToolJob } from './tool-jobs.ts';

const WIDTH = 110;
/** What is at most this long as JSON goes on one line. */
const INLINE_LENGTH = 80;

const NOTES: Record<ToolJob['outcome'], string> = {
  wrote: '',
  'wrote-and-failed': 'it wrote and then failed, so it may need more in a reply',
  failed: 'it failed before any write, so it may need real arguments',
  read: 'it wrote to no service',
  untried: 'it could not be tried',
};

const COMMENTS = new Map([
  ['idempotency', ' The agent sends a key. Remove this if the service does not honour it.'],
  ['script', " Each of the agent's tools once, with made-up arguments."],
]);

/** A draft as a scenario's data, with one of its jobs. */
export function scenarioOf(
  { name, agent, services }: Draft,
  job = agent.job,
): { name: string } & Record<string, unknown> {
  const { command, env, ready } = agent;
  return {
    name: job && 'tool' in job ? `${name}-${job.tool.replaceAll(/[^\w.-]/g, '-')}`.slice(0, 64) : name,
    agent: { command, ...(Object.keys(env).length > 0 && { env }), ready, job: job && shortened(job) },
    services,
  };
}

/** @param others Jobs to list in comments, for the user to swap in. */
export function yamlOf(scenario: object, others: readonly ToolJob[] = []): string {
  const document = new Document(scenario, { aliasDuplicateObjects: false });
  document.commentBefore =
    ' Keep this file in the folder where it was drafted: its command and paths start there.';
  visit(document, {
    Collection(_key, node, path) {
      if (path.length > 3 && JSON.stringify(node).length <= INLINE_LENGTH) node.flow = true;
    },
    Pair(_key, { key }, path) {
      if (isScalar(key) && path.length === 6 && isMap(path[5]))
        key.commentBefore = COMMENTS.get(String(key.value));
    },
  });
  const lines = others.map(({ job, outcome }) => {
    const flow = new Document(job, { flow: true }).toString({
      lineWidth: 0,
      singleQuote: true,
      doubleQuotedAsJSON: true,
    });
    return `#   job: ${inert(flow.trim())}${NOTES[outcome] && ` # ${NOTES[outcome]}`}`;
  });
  const heading =
    '\n# The other tools that write, or may. Put one in place of `agent.job`, or draft again with --save.';
  const text = document.toString({ lineWidth: WIDTH, singleQuote: true }).trimEnd();
  return [text, ...(lines.length > 0 ? [heading, ...lines] : [])].join('\n');
}

function shortened(job: Job): object {
  return 'request' in job ? { request: job.request, body: job.body } : job;
}
