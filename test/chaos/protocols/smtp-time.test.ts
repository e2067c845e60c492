import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { PodNetwork } from '../../../src/chaos/network/pod-network.ts';
import { smtp } from '../../../stubs/smtp.ts';

test('time may be skipped while a mail is held, and not while the client waits for a greeting', async () => {
  let work = 0;
  const during = (promise) => {
    work++;
    return promise.finally(() => work--);
  };
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const sandbox = { serve: async (_port, accept) => server.on('connection', accept).address().port };
  const receive = vi.fn<() => object>(() => ({ kind: 'hold' }));
  const services = [{ name: 'mail', ...smtp(), receive }];
  await PodNetwork.open(sandbox, { services, holdForMs: Infinity, clock: { during } });

  const client = connect(server.address().port, '127.0.0.1');
  onTestFinished(() => void client.destroy());
  for (const line of ['HELO x', 'MAIL FROM:<a@x.test>', 'RCPT TO:<b@x.test>', 'DATA', 'Hi\r\n.']) {
    await once(client, 'data');
    expect(work).toBe(1);
    client.write(`${line}\r\n`);
  }
  await vi.waitUntil(() => receive.mock.calls.length > 0, { timeout: 20_000 });
  expect(work).toBe(0);
});
