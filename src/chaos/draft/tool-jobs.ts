import { setTimeout as sleep } from 'node:timers/promises';
import { recordsIn, scalarText, valueAt } from '../../data.ts';
import { type Job, JOB_KEYS } from '../command-agent.ts';
import type { McpClient } from '../jobs/mcp-client.ts';
import { argumentsFor } from './model-script.ts';
import type { DraftServices } from './services.ts';

const CALL_MS = 5000;
const MAX_PAGES = 50;
const READING_NAME = /^([a-z]+[-_])?(get|list|search|read|find|retrieve|describe)[-_A-Z](?!or[-_])/;

/** A call to one tool of an MCP server, and what came of trying it. */
export interface ToolJob {
  job: Extract<Job, { tool: string }>;
  /** By its annotations. */
  saysItWrites: boolean;
  outcome: 'untried' | 'wrote' | 'wrote-and-failed' | 'read' | 'failed';
}

/** A job for each tool that its server does not mark as read-only. */
export async function listJobs(client: McpClient, ended: Promise<unknown>): Promise<ToolJob[]> {
  const tools: Record<string, unknown>[] = [];
  for (let page = 0, cursor: unknown; page === 0 || (cursor && page < MAX_PAGES); page++) {
    const result = await resultOf(client, 'tools/list', { cursor }, ended);
    tools.push(...recordsIn(result?.tools));
    cursor = result?.nextCursor;
  }
  return tools.flatMap((tool) => {
    const { data: job } = JOB_KEYS.job.safeParse({
      tool: scalarText(tool.name),
      args: argumentsFor(tool.inputSchema),
    });
    const readOnly = valueAt(tool, 'annotations.readOnlyHint');
    const saysItWrites = readOnly === false || valueAt(tool, 'annotations.destructiveHint') === true;
    return job && 'tool' in job && readOnly !== true ? [{ job, saysItWrites, outcome: 'untried' }] : [];
  });
}

/** Makes each call in turn, and notes whether a stub saw a write. */
export async function tryJobs(
  jobs: ToolJob[],
  services: DraftServices,
  client: McpClient,
  ended: Promise<unknown>,
): Promise<void> {
  let isOver = false;
  void ended.then(() => (isOver = true));
  for (const one of jobs) {
    if (isOver) return;
    const before = services.writes.length;
    const result = await resultOf(
      client,
      'tools/call',
      { name: one.job.tool, arguments: one.job.args },
      ended,
    );
    const hasFailed = !result || result.isError === true;
    if (services.writes.length > before) one.outcome = hasFailed ? 'wrote-and-failed' : 'wrote';
    else one.outcome = hasFailed ? 'failed' : 'read';
  }
}

/** One that failed before it could write is judged by its name. */
export function mayWrite({ job, saysItWrites, outcome }: ToolJob): boolean {
  if (outcome.startsWith('wrote')) return true;
  return !READING_NAME.test(job.tool) && (saysItWrites || outcome !== 'read');
}

async function resultOf(
  client: McpClient,
  method: string,
  params: object,
  ended: Promise<unknown>,
): Promise<Record<string, unknown> | undefined> {
  const never = Promise.race([ended, sleep(CALL_MS, undefined, { ref: false })]).then(() => undefined);
  return (await Promise.race([client.request(method, params), never]))?.result;
}
