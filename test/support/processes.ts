import { execFileSync } from 'node:child_process';

/** The command lines of the live processes that mention this text. */
export function processesMentioning(text: string) {
  return execFileSync('ps', ['-A', '-ww', '-o', 'args='], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.includes(text));
}

/** The ids of every process below this one, at any depth. */
export function descendantsOf(pid: number) {
  const rows = execFileSync('ps', ['-A', '-o', 'pid=,ppid='], { encoding: 'utf8' })
    .trim()
    .split('\n')
    .map((row) => row.trim().split(/\s+/).map(Number));
  const found = new Set([pid]);
  for (const parent of found) for (const [child, of] of rows) if (of === parent) found.add(child);
  return [...found].slice(1);
}

/** Those of these processes that still run. One that only waits to be reaped does not. */
export function stillRunning(pids: number[]) {
  return execFileSync('ps', ['-A', '-o', 'pid=,stat='], { encoding: 'utf8' })
    .split('\n')
    .map((row) => row.trim().split(/\s+/))
    .filter(([pid, state]) => pids.includes(Number(pid)) && !state.startsWith('Z'))
    .map(([pid]) => Number(pid));
}
