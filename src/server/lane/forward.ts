import { Agent, request, type RequestListener } from 'node:http';
import { pipeline } from 'node:stream';

const NO_ANSWER = JSON.stringify({
  error: 'The server did not finish that request. Check whether it took effect, then try again.',
});

/** Passes requests on to a port of the loopback, and their answers back, as streams. It parses no body. */
export function forwarderTo(port: number): RequestListener {
  const agent = new Agent({ keepAlive: true });
  return (incoming, outgoing) => {
    const { connection: _theirs, ...headers } = incoming.headers;
    const onward = request({
      agent,
      host: '127.0.0.1',
      port,
      method: incoming.method,
      path: incoming.url,
      headers,
    });
    onward.on('response', (answer) => {
      const { connection: _ours, 'keep-alive': _limit, ...its } = answer.headers;
      pipeline(answer, outgoing.writeHead(answer.statusCode ?? 502, its), () => {});
    });
    onward.on('error', () => {
      if (!outgoing.headersSent)
        outgoing.writeHead(503, { 'content-type': 'application/json' }).end(NO_ANSWER);
    });
    outgoing.on('close', () => {
      if (outgoing.writableFinished && incoming.complete) return;
      // The caller has hung up, or was answered before its body was read. What is left of that is thrown away.
      onward.destroy();
      incoming.unpipe().resume();
    });
    incoming.pipe(onward);
  };
}
