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
  const id = randomUUID();
  function kill(): void {
    const self = statOf('self');
    // In a namespace that shares its parent's /proc, the ids there name other processes.
    if (self?.pid !== process.pid) return;
    for (const entry of readdirSync('/proc').filter((name) => /^\d+$/.test(name))) {
      const stat = statOf(entry);
      if (!stat || stat.startedAt < self.startedAt || stat.group <= 1 || stat.group === self.group) continue;
      if (procFile(entry, 'environ').includes(`FIREBREAK_POD=${id}`)) signalGroup(stat.group, 'SIGKILL');
    }
  }
  const forget = onExit(kill);
  return {
    tag: { FIREBREAK_POD: id },
    end() {
      forget();
      kill();
    },
  };
}

function statOf(entry: string): { pid: number; group: number; startedAt: number } | undefined {
  const text = procFile(entry, 'stat');
  // The command's name may hold spaces, so fields are counted from its closing bracket.
  const fields = text.slice(text.lastIndexOf(')') + 2).split(' ');
  if (!text) return undefined;
  return { pid: Number.parseInt(text), group: Number(fields[2]), startedAt: Number(fields[19]) };
}

/** Empty where there is no /proc, and for a process that has ended or is another user's. */
function procFile(entry: string, name: string): string {
  try {
    return readFileSync(`/proc/${entry}/${name}`, 'latin1');
  } catch {
    return '';
  }
}
