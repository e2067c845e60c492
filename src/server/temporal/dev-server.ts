import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '@temporalio/client';
import type { Logger } from 'pino';
import { z } from 'zod';
import { shownPath } from '../../config/files.ts';
import type { Project } from '../../config/project.ts';
import { statePath, writableStatePath } from '../../config/project-folder.ts';
import { NoAnswerError } from '../../errors.ts';
import { jsonOrText } from '../../data.ts';
import { type Child, startChild } from '../../pods/child.ts';
import { allowlistedEnvironment } from '../../pods/environment.ts';
import { signalGroup } from '../../pods/groups.ts';
import { freeAddress } from '../../pods/listen.ts';
import { Supervisor } from '../../pods/supervisor.ts';

const READY_WITHIN_MS = 60_000;
const RESTART_AFTER_MS = 1000;
/** It finds several free ports before it listens on any, and ends if another program takes one meanwhile. */
const MAX_STARTS = 3;
const RECORD = 'temporal.json';
const Running = z.object({ pid: z.int().min(2), address: z.string() });

const FLAGS = [
  '--ip=127.0.0.1',
  '--log-level=never',
  '--disable-config-file',
  '--disable-config-env',
  '--sqlite-pragma=journal_mode=WAL',
  // These cut the time from a workflow's start to its first activity to a third.
  '--dynamic-config-value=history.transferProcessorMaxPollRPS=1000',
  '--dynamic-config-value=system.enableActivityEagerExecution=true',
  // A short timer, such as a retry's, otherwise takes a second.
  '--dynamic-config-value=history.timerProcessorMaxTimeShift="100ms"',
];

export interface DevServer {
  address: string;
  stop(): Promise<void>;
}

/** Runs Temporal's dev server on the project's file, and starts it again if it dies. Hold the folder's lock first. */
export async function startDevServer(
  project: Project,
  binary: string,
  log: Logger,
  uiPort?: number,
): Promise<DevServer> {
  const file = writableStatePath(project, 'temporal.db');
  await endLeftover(project, file);
  if (uiPort !== undefined) await freeAddress('127.0.0.1', uiPort);
  const ui = uiPort === undefined ? '--headless' : `--ui-port=${uiPort}`;
  const command = [binary, 'server', 'start-dev', '--db-filename'];
  const deadline = Date.now() + READY_WITHIN_MS;
  for (let starts = 0; starts < MAX_STARTS && Date.now() < deadline; starts++) {
    const server = await tryStart(project, [...command, file, ui, ...FLAGS], log, deadline);
    if (server) return server;
  }
  throw new NoAnswerError(`Temporal did not start. To see why, run: ${command.join(' ')} ${shownPath(file)}`);
}

async function tryStart(
  project: Project,
  argv: readonly string[],
  log: Logger,
  deadline: number,
): Promise<DevServer | undefined> {
  const address = await freeAddress('127.0.0.1', 0);
  const { port } = new URL(`http://${address}`);
  const launch = (): Child => {
    const started = startChild([...argv, '--port', port], { env: allowlistedEnvironment() });
    writeFileSync(statePath(project, RECORD), JSON.stringify({ pid: started.pid, address }));
    return started;
  };

  let hasStarted = false;
  const supervisor = new Supervisor(launch, {
    afterMs: RESTART_AFTER_MS,
    onExit() {
      if (hasStarted) log.error('Temporal stopped, and is being started again. Halts still work.');
    },
  });
  hasStarted = await isReady(address, supervisor.child, deadline);
  if (!hasStarted) {
    await supervisor.stop();
    return undefined;
  }

  return {
    address,
    async stop() {
      // Its state is committed to SQLite, and a polite stop waits seconds for open polls.
      await supervisor.stop('SIGKILL');
      rmSync(statePath(project, RECORD), { force: true });
    },
  };
}

/** The dev server that this project's `serve` last started. */
export function recordedDevServer(project: Project): z.infer<typeof Running> | undefined {
  const record = statePath(project, RECORD);
  return existsSync(record) ? Running.safeParse(jsonOrText(readFileSync(record, 'utf8'))).data : undefined;
}

/** A killed `serve` leaves its Temporal running, and Temporal does not stop a second server from opening its file. */
async function endLeftover(project: Project, file: string): Promise<void> {
  const pid = recordedDevServer(project)?.pid;
  if (pid === undefined) return;
  // The id may belong to another program by now, so the process must name this very file.
  const isOurs = (): boolean => commandLineOf(pid).includes(`--db-filename ${file} `);
  if (isOurs()) signalGroup(pid, 'SIGKILL');
  for (let tries = 0; tries < 100 && isOurs(); tries++) await sleep(20);
}

function commandLineOf(pid: number): string {
  return spawnSync('ps', ['-ww', '-o', 'args=', '-p', String(pid)], { encoding: 'utf8' }).stdout ?? '';
}

async function isReady(address: string, child: Child, deadline: number): Promise<boolean> {
  while (Date.now() < deadline) {
    // A connection that has failed once backs off for a second, so each try has its own.
    const connection = Connection.lazy({ address, interceptors: [] });
    const answer = connection.withDeadline(deadline, () =>
      connection.workflowService.describeNamespace({ namespace: 'default' }),
    );
    const hasAnswered = await answer.then(
      () => true,
      () => false,
    );
    await connection.close();
    if (hasAnswered) return true;
    if (await Promise.race([child.ended, sleep(50)])) return false;
  }
  return false;
}
