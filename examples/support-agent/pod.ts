// The agent as it is deployed: it takes tickets from a queue until it is told to stop.
import { setTimeout as sleep } from 'node:timers/promises';
import { createGuard, RefusedError } from 'firebreak/guard';
import { z } from 'zod';
import { Prompt, supportAgent, Ticket } from './agent.ts';
import { call } from './http.ts';

const IDLE_MS = 100;
const Next = z.object({ job: Ticket.nullable() });

const guard = createGuard({ agent: 'support-bot', lease: process.env.HALT_FILE ? 'observe' : 'enforce' });
const resolve = supportAgent(guard);

async function takeOne(): Promise<void> {
  const { job } = Next.parse(await call('QUEUE_URL', '/next', { method: 'POST' }));
  const prompt = Prompt.parse(await call('LANGFUSE_URL', '/api/public/v2/prompts/support?label=production'));
  guard.reportPrompt(prompt.version);
  if (!job) return sleep(IDLE_MS);
  try {
    await resolve(job, prompt);
  } catch (error) {
    // While the agent is halted, its tickets go to a person.
    if (!(error instanceof RefusedError)) throw error;
  }
  await call('QUEUE_URL', `/done/${job.id}`, { method: 'POST' });
}

const stopping = new AbortController();
process.once('SIGTERM', () => stopping.abort());
while (!stopping.signal.aborted) await takeOne().catch(() => sleep(IDLE_MS));
await guard.close();
