import { expect, test } from 'vitest';
import { call, HOUR, openApp } from '../store/app.ts';
import { inThisProcess } from '../support/in-process.ts';

const idBeginning = (digits: string) => digits.padEnd(32, '0');

test('an id may be cut short or have dashes, unless two begin so or it names what to delete', async () => {
  const fb = await openApp();
  const [one, other] = [idBeginning('abcd1'), idBeginning('abcd2')];
  await fb.add(call('c-1', { trace_id: one }), call('c-2', { trace_id: other }));
  const read = (typed: string) => fb.api(`GET traces/${typed}?purpose=audit`);
  expect(await read('AB-CD-2')).toMatchObject({ id: other });
  expect(await read('abcd')).toMatchObject({ status: 400, error: expect.stringContaining('More than one') });
  expect(await read('abce')).toMatchObject({ status: 404 });
  expect(await fb.api('DELETE traces/abcd1')).toMatchObject({ status: 400 });
  expect(
    (await inThisProcess(fb.root, ['traces', 'diagnose', 'abcd1', '--json'])).json().details,
  ).toMatchObject([{ id: one }]);

  const { id } = await fb.api('POST incidents', { runbook: 'repeated-writes', inputs: { agent: 'bot' } });
  await fb.api(`POST incidents/${id.slice(0, 8)}/notes`, { text: 'Found.' });
  expect((await fb.api('GET audit')).entries).toContainEqual(
    expect.objectContaining({ action: 'incidents.note', object: id }),
  );
  expect((await inThisProcess(fb.root, ['incident', 'list'])).stdout).toMatch(/repeated-writes +bot +open/);
});

test('traces are found by agent, time, tool, outcome and finding', async () => {
  const fb = await openApp();
  const now = Date.now();
  const [old, failed, shared] = await fb.add(
    call('c-1', { started_at: now - 3 * HOUR }),
    call('c-2', { started_at: now - 2 * HOUR, code: 'failed' }),
    call('c-3', { started_at: now - HOUR, name: 'refund' }),
  );
  await fb.add(call('c-3', { trace_id: shared, agent: 'other', seq: 2 }));
  const found = async (search: string) =>
    (await fb.api(`GET traces?purpose=audit&${search}`)).traces.map(({ id }) => id);
  expect(await found('agent=other')).toEqual([shared]);
  expect(await found(`since=${now - 3 * HOUR}&until=${now - 2 * HOUR}`)).toEqual([failed, old]);
  expect(await found(`since=${now - 2 * HOUR}`)).toEqual([shared, failed]);
  expect(await found('tool=refund')).toEqual([shared]);
  expect(await found('outcome=failed')).toEqual([failed]);
  expect(await found('finding=unchecked')).toEqual([shared]);
});
