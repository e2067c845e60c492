import { z } from 'zod';
import { InputError } from '../../errors.ts';
import { tryToConnect } from '../../pods/sandbox/sandbox.ts';

/** A server on this machine's loopback, which a pod reaches at the same port. */
export interface Forward {
  host: string;
  port: number;
  /** The variable that holds its address. */
  env?: string | undefined;
}

const HINT =
  "must be a port of this machine's loopback, such as 127.0.0.1:5432. A search repeats writes on purpose, so it reaches no other host";

export const ForwardAddress = z.string(HINT).transform((text, context): Forward => {
  const [, host, port] = /^(127\.0\.0\.1|localhost):(\d{1,5})$/.exec(text) ?? [];
  if (host && Number(port) > 0 && Number(port) < 2 ** 16) return { host, port: Number(port) };
  context.addIssue({ code: 'custom', message: HINT });
  return z.NEVER;
});

/** For a server of Firebreak's own, at this address. */
export function forwardTo(url: string): Forward {
  const { hostname, port } = new URL(url);
  return { host: hostname.replaceAll(/[[\]]/g, ''), port: Number(port) };
}

/** A server that is down would otherwise look like a fault of the agent's. */
export async function checkForwards(forwards: readonly Forward[]): Promise<void> {
  for (const { host, port } of forwards) {
    const socket = await tryToConnect(host, port);
    if (!socket)
      throw new InputError(
        `Nothing listens on ${host}:${port}, which is forwarded. Start that server first.`,
      );
    socket.destroy();
  }
}
