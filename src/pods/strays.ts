import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { onExit } from 'signal-exit';
import { signalGroup } from './groups.ts';

/** A daemon leaves its parent's process group, but keeps its environment. On Linux that is enough to find it. */
export interface Strays {
  /** The variable to start the pod with. */
  tag: Record<string, string>;
  /** Kills each process that has inherited the tag. That also happens if this process ends first. */
  end(): void;
}

export function watchForStrays(): Strays {
  const tag = { FIREBREAK_POD: randomUUID() };
  const kill = (): void => killStrays(tag);
  const forget = onExit(kill);
  return {
    tag,
    end() {
      forget();
      kill();
    },
  };
}

/** Kills each process that has all these variables, with its group. */
export function killStrays(tag: Record<string, string>): void {
  for (const { group } of processesWith(tag)) signalGroup(group, 'SIGKILL');
}

/** What the processes with these variables have open: a path, or such as `socket:[123]`. */
export function filesOpenedWith(tag: Record<string, string>): string[] {
  return processesWith(tag).flatMap(({ pid }) =>
    ifThere(() => readdirSync(`/proc/${pid}/fd`), []).map((fd) =>
      ifThere(() => readlinkSync(`/proc/${pid}/fd/${fd}`), ''),
    ),
  );
}

function processesWith(tag: Record<string, string>): { pid: number; group: number }[] {
  const self = statOf('self');
  // In a namespace that shares its parent's /proc, the ids there name other processes.
  if (self?.pid !== process.pid) return [];
  const wanted = Object.entries(tag).map(([name, value]) => `${name}=${value}`);
  const entries = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  return entries.flatMap((entry) => {
    const stat = statOf(entry);
    if (!stat || stat.group <= 1 || stat.group === self.group) return [];
    const variables = procFile(entry, 'environ').split('\0');
    return wanted.every((variable) => variables.includes(variable)) ? [stat] : [];
  });
}

function statOf(entry: string): { pid: number; group: number } | undefined {
  const text = procFile(entry, 'stat');
  // The command's name may hold spaces, so fields are counted from its closing bracket.
  const fields = text.slice(text.lastIndexOf(')') + 2).split(' ');
  if (!text) return undefined;
  return { pid: Number.parseInt(text), group: Number(fields[2]) };
}

function procFile(entry: string, name: string): string {
  return ifThere(() => readFileSync(`/proc/${entry}/${name}`, 'latin1'), '');
}

/** Gives `otherwise` where there is no /proc, and for a process that has ended or is another user's. */
function ifThere<T>(read: () => T, otherwise: T): T {
  try {
    return read();
  } catch {
    return otherwise;
  }
}
