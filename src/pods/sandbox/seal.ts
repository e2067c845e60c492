import { createServer } from 'node:net';
import { inert } from '../../wording.ts';
import { listen } from '../listen.ts';
import { findProgram } from '../programs.ts';
import { Bubblewrap, findBubblewrap } from './bubblewrap.ts';
import { SandboxExec } from './sandbox-exec.ts';
import { LOOPBACK } from './sandbox.ts';

/** What keeps a command from the network. */
export type Seal = Bubblewrap | SandboxExec;

/** A seal that has been seen to hold, or why there is none and how to get one. */
export type SealSearch = { seal: Seal } | { seal?: undefined; problem: string };

const PROBE_TIMEOUT_MS = 60_000;
/** No program exits with these by chance, so one that never ran the probe proves nothing. */
const PROBE_EXITS = { blocked: 71, connected: 72 };
const PROBE = `require('node:net').connect(Number(process.argv[1]), '${LOOPBACK}')
  .on('error', () => process.exit(${PROBE_EXITS.blocked}))
  .on('connect', () => process.exit(${PROBE_EXITS.connected}))`;

const proven = new Map<string, Promise<SealSearch>>();

/**
 * Finds this system's seal, and proves it once.
 * @param tell If it is given, a missing seal is installed where that is possible.
 */
export async function findSeal(tell?: (line: string) => void): Promise<SealSearch> {
  if (process.platform === 'darwin') {
    const program = findProgram('/usr/bin/sandbox-exec', '/');
    if (!program) return { problem: 'This Mac has no sandbox-exec. Use a Linux container or machine.' };
    return provenOnce(program, [new SandboxExec(program)], 'Use a Linux container or machine.');
  }
  if (process.platform !== 'linux')
    return { problem: 'Only Linux and macOS have one. On Windows, use WSL 2.' };
  const program = await findBubblewrap(tell);
  if (!program) {
    return {
      problem:
        'Install bubblewrap: `sudo apt install bubblewrap`, `sudo dnf install bubblewrap` or `micromamba install -c conda-forge bubblewrap`. FIREBREAK_BWRAP can name it.',
    };
  }
  const advice =
    'It needs user namespaces: on Ubuntu, run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; in Docker, run the container with `--privileged`.';
  return provenOnce(program, Bubblewrap.waysOf(program), advice);
}

function provenOnce(program: string, ways: readonly Seal[], advice: string): Promise<SealSearch> {
  const prove = async (): Promise<SealSearch> => {
    let problem = '';
    for (const seal of ways) {
      const { exit, printed } = await probe(seal);
      if (exit === PROBE_EXITS.blocked) return { seal };
      if (exit === PROBE_EXITS.connected)
        return { problem: `${program} let a probe reach this machine's loopback. Install it afresh.` };
      problem = `${program} could not start a probe (${inert(printed).trim().slice(0, 200) || 'it said nothing'}). ${advice}`;
    }
    return { problem };
  };
  const search = proven.get(program) ?? prove();
  proven.set(program, search);
  return search;
}

/** Has a sealed program call a listener of our own. */
async function probe(seal: Seal): Promise<{ exit: number | undefined; printed: string }> {
  let wasReached = false;
  let printed = '';
  const listener = createServer((socket) => {
    wasReached = true;
    socket.destroy();
  });
  const port = await listen(listener, LOOPBACK, 0);
  const ending = await seal.start([process.execPath, '-e', PROBE, String(port)], {
    cwd: '/',
    env: {},
    timeoutMs: PROBE_TIMEOUT_MS,
    onOutput: (text) => (printed += text),
  }).ended;
  listener.close();
  const exit = ending.kind === 'exited' ? ending.code : undefined;
  return { exit: wasReached ? PROBE_EXITS.connected : exit, printed };
}
