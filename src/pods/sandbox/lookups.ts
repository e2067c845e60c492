import type { Socket } from 'node:dgram';
import dns from 'dns-packet';
import { LOOPBACK } from './sandbox.ts';

/** Answers DNS so that every name is the loopback. A call to any host then arrives where it can be named. */
export function answerLookups(socket: Socket, onLookup: (name: string) => void): void {
  socket.on('error', () => {});
  socket.on('message', (bytes, { port, address }) => {
    try {
      const { id, questions = [] } = dns.decode(bytes);
      // A lookup of an address's name, as servers make when they start, is no call to anyone.
      for (const { type, name } of questions) if (type !== 'PTR') onLookup(name.toLowerCase());
      const answers = questions.flatMap(({ type, name }) =>
        type === 'A' ? [{ type, name, data: LOOPBACK }] : [],
      );
      const flags = dns.AUTHORITATIVE_ANSWER | dns.RECURSION_AVAILABLE;
      socket.send(dns.encode({ type: 'response', id, flags, questions, answers }), port, address);
    } catch {
      // What is not DNS gets no answer.
    }
  });
}
