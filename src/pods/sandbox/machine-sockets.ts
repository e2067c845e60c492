import { type Dirent, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';

/** A Unix socket in the file system. A network namespace does not stop a call to one. */
export interface MachineSocket {
  path: string;
  /** Differs for a socket that is made again at the same path. */
  id: string;
}

const RUN_DEPTH = 3;

let brought: string[] | undefined;
const relativePaths = new Map<string, string[]>();

/** The sockets that programs on this machine listen on now, such as Docker's, an SSH agent's or a database's. */
export function machineSockets(): MachineSocket[] {
  brought ??= [...socketsUnder('/run', RUN_DEPTH), ...mountPoints()].filter((path) => socketAt(path));
  const sockets = [...new Set([...brought, ...boundPaths()])].flatMap((path) => socketAt(path) ?? []);
  return [...new Map(sockets.map((socket) => [socket.path, socket])).values()];
}

/** The kernel lists those of this network namespace, each by the path that its program gave. */
function boundPaths(): string[] {
  const rows = readFileSync('/proc/net/unix', 'utf8').matchAll(/^\w+: (?:\w+ ){5} *(\d+) ([^@].*)$/gm);
  return [...rows].flatMap(([, inode = '', path = '']) => {
    // SSH binds under one name, and then moves the socket to another beside it.
    if (isAbsolute(path)) return socketAt(path) ? [path] : socketsUnder(dirname(path), 1);
    const found = relativePaths.get(inode) ?? inEachWorkingFolder(path);
    relativePaths.set(inode, found);
    return found;
  });
}

function inEachWorkingFolder(path: string): string[] {
  const processes = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  return processes.flatMap((pid) => socketAt(`/proc/${pid}/cwd/${path}`)?.path ?? []);
}

/** In a container, a socket from outside is a mount of its own, or lies under /run. */
function mountPoints(): string[] {
  const rows = readFileSync('/proc/self/mountinfo', 'utf8').matchAll(/^\d+ \d+ \S+ \/\S+ (\S+)/gm);
  return [...rows].map(([, path = '']) => path.replaceAll(String.raw`\040`, ' '));
}

function socketsUnder(folder: string, depth: number): string[] {
  return entriesOf(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return depth > 1 ? socketsUnder(path, depth - 1) : [];
    return entry.isSocket() ? [path] : [];
  });
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** Nothing for what this user cannot see, which a pod cannot reach either. */
function socketAt(path: string): MachineSocket | undefined {
  try {
    const stat = statSync(path);
    return stat.isSocket()
      ? { path: realpathSync.native(path), id: `${path} ${stat.ino} ${stat.ctimeMs}` }
      : undefined;
  } catch {
    return undefined;
  }
}
