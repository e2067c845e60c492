import { createTransport } from 'nodemailer';
import { expect, test } from 'vitest';
import { checkService, ServiceEntry } from '../../../src/chaos/service-file.ts';
import { serving } from './stage.ts';

const MAIL = { from: 'shop@example.com', to: 'b@example.com', subject: 'Rückerstattung', text: '.\nDone.' };

test('a mail is one commit, with its hidden recipients and decoded text, and only the same mail has the same content', async () => {
  const { engine, url } = await serving({ protocol: 'smtp' });
  const client = createTransport(url.replace('//', '//user:password@'));
  const mail = { ...MAIL, bcc: 'a@example.com', attachments: [{ filename: 'a.txt', content: 'abc' }] };
  await client.sendMail(mail);
  await client.sendMail(mail);
  await client.sendMail({ ...mail, attachments: [{ filename: 'a.txt', content: 'abd' }] });

  expect(engine.ledger[0]).toMatchObject({
    route: 'SEND',
    body: { ...MAIL, to: 'a@example.com, b@example.com', attachments: [{ filename: 'a.txt', size: 3 }] },
  });
  const [first, again, other] = engine.ledger.map(({ body }) => body);
  expect(again).toEqual(first);
  expect(other).not.toEqual(first);
});

test.each([
  ['unavailable', { responseCode: 451 }, 0],
  ['rate-limit', { responseCode: 450 }, 0],
  ['unauthorized', { responseCode: 530 }, 0],
  ['error-after-commit', { responseCode: 451 }, 1],
  ['timeout', { code: 'ECONNECTION' }, 0],
  ['lost-reply', { code: 'ECONNECTION' }, 1],
  ['garbled-reply', { code: 'ECONNECTION' }, 1],
])('%s reaches a mail client as %o', async (fault, error, commits) => {
  const { engine, url } = await serving({ protocol: 'smtp' }, [{ site: 'it SEND #1', fault }]);
  await expect(createTransport(url).sendMail(MAIL)).rejects.toMatchObject(error);
  expect(engine.ledger).toHaveLength(commits);
});

test.each([
  [{ routes: { SEND: {} } }, 'services.it.routes.SEND needs `protocol: smtp`.'],
  [{ protocol: 'smtp', routes: { 'POST /a': {} } }, 'which has only SEND'],
  [{ protocol: 'smtp', origin: 'https://a.example' }, 'is not an address for `protocol: smtp`'],
  [{ tools: { a: {} } }, 'services.it.tools needs `protocol: mcp`.'],
  [{ protocol: 'mcp', routes: { 'POST /a': {} } }, 'Name each tool under `tools`'],
])('a key of another protocol is refused: %j', (entry, message) => {
  expect(checkService('it', ServiceEntry.parse(entry))).toMatchObject([
    { message: expect.stringContaining(message) },
  ]);
});
