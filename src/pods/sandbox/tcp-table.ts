import { existsSync, readFileSync } from 'node:fs';

/** One that listens has 0 as its remote port. */
export interface TcpSocket {
  local: number;
  remote: number;
  inode: string;
}

/** The TCP sockets of this process's network. Only Linux lists them. */
export function tcpSockets(): TcpSocket[] {
  const tables = ['/proc/net/tcp', '/proc/net/tcp6'].filter((file) => existsSync(file));
  const rows = tables.map((file) => readFileSync(file, 'latin1')).join('');
  return [...rows.matchAll(/: \w+:(\w{4}) \w+:(\w{4})(?: +\S+){6} +(\d+)/g)].map(
    ([, local, remote, inode = '']) => ({
      local: Number(`0x${local}`),
      remote: Number(`0x${remote}`),
      inode,
    }),
  );
}

/** How many connections this network's listeners have ever taken: `PassiveOpens`, the sixth figure. */
export function connectionsAccepted(): number {
  return Number(/^Tcp: (?:-?\d+ ){5}(\d+)/m.exec(readFileSync('/proc/net/snmp', 'latin1'))?.[1]);
}
