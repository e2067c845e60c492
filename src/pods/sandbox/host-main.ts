// The first program in a sandbox. It opens sockets in the sandbox's network and passes them out, so that
// Firebreak accepts the pod's connections itself and nothing is relayed. It also starts and ends the pod.
import { createSocket, type Socket as Datagrams } from 'node:dgram';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer, type Server, Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorCode } from '../../errors.ts';
import type { Child, OnOutput } from '../child.ts';
import { signalGroup } from '../groups.ts';
import type { Answer, Question } from './messages.ts';
import { connectHere, LOOPBACK, startHere } from './sandbox.ts';
import { connectionsAccepted, type TcpSocket, tcpSockets } from './tcp-table.ts';

const DNS_PORT = 53;
const FIRST_EPHEMERAL_PORT = 32_768;
const DYING_MS = 500;

const children = new Map<number, Child>();
const residents = new Set<Child>();
const servedPorts = new Set<number>();
let acceptedByPods = 0;

function send(answer: Answer, handle?: Server | Socket | Datagrams): void {
  // Node closes our copy of a connection. A listener's is closed here, or it would take some of the calls.
  process.send?.(answer, handle, {}, () => handle instanceof Socket || handle?.close());
}

async function take(id: number, question: Question): Promise<void> {
  switch (question.kind) {
    case 'listen': {
      const server = createServer().listen(question.port, LOOPBACK);
      await once(server, 'listening');
      servedPorts.add(question.port);
      return send({ id }, server);
    }
    case 'listen-for-lookups': {
      const socket = createSocket('udp4').bind(DNS_PORT, LOOPBACK);
      await once(socket, 'listening');
      return send({ id }, socket);
    }
    case 'connect':
      // Until our copy is closed, Node would go on reading from it, and could throw the agent's answer away.
      return send({ id }, await connectHere(question.port, { isPaused: true }));
    case 'start': {
      const onOutput: OnOutput = (text, stream) => send({ id, output: { text, stream } });
      const child = startHere({ ...question.launch, onOutput: question.hasOutput ? onOutput : undefined });
      children.set(id, child);
      if (question.launch.isResident) residents.add(child);
      return send({ id, exit: await child.ended.finally(() => residents.delete(child)) });
    }
    case 'stop':
      await children.get(question.process)?.stop(question.signal, question.graceMs);
      return send({ id });
    case 'freeze':
    case 'thaw':
      children.get(question.process)?.[question.kind]();
      return send({ id });
    case 'write':
      children.get(question.process)?.write(question.text);
      return send({ id });
    case 'open-ports':
      return send({ id, ports: ownSockets().flatMap(({ local, remote }) => (remote === 0 ? [local] : [])) });
    case 'wipe':
      await endChildren();
      return send({ id, isClean: !hasStrays() && !(hasAccepted(question.accepted) && hasLingeringPort()) });
  }
}

async function endChildren(): Promise<void> {
  const ending = [...children].filter(([, child]) => !residents.has(child));
  for (const [id] of ending) children.delete(id);
  await Promise.all(ending.map(([, child]) => child.stop('SIGKILL')));
  const isDying = ({ pid }: Child): boolean => pid !== undefined && signalGroup(pid, 0);
  // A resident has been told to end its own children.
  const isBusy = (): boolean =>
    ending.some(([, child]) => isDying(child)) || (residents.size > 0 && hasStrays());
  for (let ms = 0; ms < DYING_MS && isBusy(); ms++) await sleep(1);
}

/** A daemon that left its group ends only with the sandbox. Signal 0 to -1 asks whether any other process is here. */
function hasStrays(): boolean {
  if (residents.size === 0) return signalGroup(1, 0);
  const own = [1, process.pid, ...[...residents].map(({ pid }) => pid)];
  return readdirSync('/proc').some((name) => /^\d+$/.test(name) && !own.includes(Number(name)));
}

/** Whether the pod took a connection itself. If not, no port can linger, and the table is slow to read. */
function hasAccepted(byStubs: number): boolean {
  const before = acceptedByPods;
  acceptedByPods = connectionsAccepted() - byStubs;
  return acceptedByPods !== before;
}

/** A connection in TIME_WAIT on one of the pod's own ports could keep the next pod from binding it. */
function hasLingeringPort(): boolean {
  return ownSockets().some(
    ({ local, remote }) => local < FIRST_EPHEMERAL_PORT || remote >= FIRST_EPHEMERAL_PORT,
  );
}

/** The TCP sockets that have nothing to do with a stub. */
function ownSockets(): TcpSocket[] {
  return tcpSockets().filter(({ local, remote }) => !servedPorts.has(local) && !servedPorts.has(remote));
}

process.on('message', ({ id, ...question }: Question & { id: number }) => {
  take(id, question).catch((error: unknown) => send({ id, error: errorCode(error) ?? 'unknown' }));
});
process.on('disconnect', () => process.exit());
