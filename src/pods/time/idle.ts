// What the kernel says of a sandbox's processes. Only it knows of every thread, and whether each is asleep.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { basename } from 'node:path';

/** The programs that are known to keep time through the C library alone. Go's do not, for one. */
const FOLLOWS_THE_CLOCK = /^(python[\d.]*|node(js)?|(ba|da)?sh|sleep|curl|cat|tee)$/;
/** A sandbox is bubblewrap, its child, and then the host, which starts the agent or a fork server. */
const HOST_DEPTH = 2;
/** As fork-server.py names itself. */
const FORK_SERVER_NAME = 'fork-server';

export interface Sleepers {
  /** The same text a while later means that no thread has run in between. */
  mark: string;
  /** The agent's own processes, but for those that are frozen. */
  pids: string[];
}

/** The processes in a sandbox, if all their threads are asleep or frozen. It throws if one ends meanwhile. */
export function sleepersIn(sandboxPid: number): Sleepers | undefined {
  const sleepers: Sleepers = { mark: '', pids: [] };

  function isAsleep(pid: string, depth: number, isEldest: boolean): boolean {
    // An orphan is adopted beside the host, which is older.
    const isSandbox = depth < HOST_DEPTH || (depth === HOST_DEPTH && isEldest);
    for (const thread of isSandbox ? [pid] : readdirSync(`/proc/${pid}/task`)) {
      const folder = `/proc/${pid}/task/${thread}`;
      if (!childrenOf(folder).every((child, at) => isAsleep(child, depth + 1, at === 0))) return false;
      const status = readFileSync(`${folder}/status`, 'utf8');
      const state = /^State:\s+([STZ])/m.exec(status)?.[1];
      if (!state) return false;
      sleepers.mark += `${thread} ${status.slice(status.indexOf('\nvoluntary_ctxt_switches'))}`;
      const mayBeServer = depth === HOST_DEPTH + 1 && status.startsWith(`Name:\t${FORK_SERVER_NAME}\n`);
      if (thread === pid && state === 'S' && !isSandbox && !mayBeServer) sleepers.pids.push(pid);
    }
    return true;
  }

  return isAsleep(String(sandboxPid), 0, true) ? sleepers : undefined;
}

function childrenOf(thread: string): string[] {
  return readFileSync(`${thread}/children`, 'utf8').split(' ').filter(Boolean);
}

/**
 * The name of a process's program, if it may have a timer that the clock does not know of. It throws for one that has ended.
 * @param known The processes that have been found to follow this clock. It gains this one if it does.
 */
export function strangerAt(pid: string, page: string, known: Set<string>): string | undefined {
  const program = basename(readlinkSync(`/proc/${pid}/exe`));
  const process = `${pid} ${program}`;
  if (known.has(process)) return undefined;
  if (!FOLLOWS_THE_CLOCK.test(program)) return program;
  if (!readFileSync(`/proc/${pid}/maps`, 'utf8').includes(`/${basename(page)}\n`)) return program;
  known.add(process);
  return undefined;
}
