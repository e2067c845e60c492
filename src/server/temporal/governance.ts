import { heartbeat } from '@temporalio/activity';
import { Client, Connection } from '@temporalio/client';
import { safeMessage } from '../../errors.ts';
import { purgingWith } from '../../incidents/purging.ts';
import { readDuePurges } from '../../store/purges.ts';
import type { GovernanceActivities } from '../../traces/purge/contract.ts';
import { passIfDue } from '../../traces/purge/pass.ts';
import { expire } from '../../traces/purge/retention.ts';
import type { Services } from '../context.ts';
import { TASK_QUEUE, type TemporalTarget } from './target.ts';

const SWEEP_EVERY_MS = 1000;
const SIGNAL_WITHIN_MS = 5000;
const HEARTBEAT_MS = 1000;
const RETENTION_EVERY_MS = 3_600_000;
/** Now and then everything is woken again, in case a workflow was ended by hand or Temporal lost it. */
const RENEW_EVERY_MS = RETENTION_EVERY_MS;

/** @param withhold Turns an error into one that Temporal may store. */
export function governanceActivities(
  services: Services,
  withhold: (error: unknown) => never,
): GovernanceActivities {
  const purging = purgingWith(services);
  function beating<T>(work: Promise<T>): Promise<T> {
    const pulse = setInterval(heartbeat, HEARTBEAT_MS);
    return work.catch(withhold).finally(() => clearInterval(pulse));
  }
  const everyMs = Math.min(RETENTION_EVERY_MS, ...Object.values(services.project.config.retention));
  return {
    passPurge: (id) => beating(passIfDue(purging, id)),
    applyRetention: () => beating(expire(purging).then(() => everyMs)),
  };
}

/** Starts the workflow of each purge that the store says is owed a pass, and keeps retention's running. */
export function startGovernance(
  { store, log }: Services,
  { namespace, ...options }: TemporalTarget,
): () => Promise<void> {
  const connection = Connection.lazy({ ...options, channelArgs: { 'grpc.max_reconnect_backoff_ms': 1000 } });
  const client = new Client({ connection, namespace });
  const wake = (type: string, workflowId: string, args: string[]): Promise<unknown> =>
    connection.withDeadline(Date.now() + SIGNAL_WITHIN_MS, () =>
      client.workflow.signalWithStart(type, { workflowId, taskQueue: TASK_QUEUE, args, signal: 'lookAgain' }),
    );

  // While no worker runs, a second signal for the same pass would only fill the history.
  const signalled = new Set<string>();
  let renewedAt = 0;
  async function sweep(): Promise<void> {
    if (Date.now() - renewedAt > RENEW_EVERY_MS) {
      await wake('retention', 'retention', []);
      signalled.clear();
      renewedAt = Date.now();
    }
    for (const { id, due_at } of await readDuePurges(store, Date.now())) {
      if (!signalled.has(`${id} ${due_at}`)) await wake('purge', id, [id]);
      signalled.add(`${id} ${due_at}`);
    }
  }

  let sweeping: Promise<void> | undefined;
  const timer = setInterval(() => {
    sweeping ??= sweep()
      .catch((error: unknown) =>
        log.warn(`A purge or retention will be started later. ${safeMessage(error)}`),
      )
      .finally(() => (sweeping = undefined));
  }, SWEEP_EVERY_MS);
  return async () => {
    clearInterval(timer);
    await sweeping;
    await connection.close();
  };
}
