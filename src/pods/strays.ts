import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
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
  const self = statOf('self');
  // In a namespace that shares its parent's /proc, the ids there name other processes.
  if (self?.pid !== process.pid) return;
  const wanted = Object.entries(tag).map(([name, value]) => `${name}=${value}`);
  for (const entry of readdirSync('/proc').filter((name) => /^\d+$/.test(name))) {
    const stat = statOf(entry);
    if (!stat || stat.group <= 1 || stat.group === self.group) continue;
    const variables = procFile(entry, 'environ').split('\0');
    if (wanted.every((variable) => variables.includes(variable))) signalGroup(stat.group, 'SIGKILL');
  }
}

function statOf(entry: string): { pid: number; group: number } | undefined {
  const text = procFile(entry, 'stat');
  // The command's name may hold spaces, so fields are counted from its closing bracket.
  const fields = text.slice(text.lastIndexOf(')') + 2).split(' ');
  if (!text) return undefined;
  return { pid: Number.parseInt(text), group: Number(fields[2]) };
}

/** Empty where there is no /proc, and for a process that has ended or is another user's. */
function procFile(entry: string, name: string): string {
  try {
    return readFileSync(`/proc/${entry}/${name}`, 'latin1');
  } catch {
    return '';
  }
}
