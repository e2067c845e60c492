import { expect, test } from 'vitest';
import { readIncident } from '../../src/incidents/incident.ts';
import { takeEvidence } from '../../src/incidents/take-evidence.ts';
import { prove } from '../../src/proof.ts';
import { LEASE_MS, openDesk, stoppedClocks } from '../halts/desk.ts';

test('a fix is not proven live while a replica is missing, or fell silent on the old release', async () => {
  stoppedClocks();
  const fb = await openDesk({ agents: { bot: { replicas: 2 } } });
  const [replaced, cutOff] = [
    await fb.started('a', { release: '1' }),
    await fb.started('b', { release: '1' }),
  ];
  const incident = await readIncident(fb.store, await fb.open({ agent: 'bot' }));
  await takeEvidence(fb.services, incident, 'bot');
  const proof = async () =>
    prove(
      await fb.plugins.action('manual').verify({ ...fb.services, incident, args: { deploys: 'bot' } }, null),
    );

  await replaced.leave();
  const first = await fb.started('c', { release: '2' });
  expect(await proof()).toMatchObject({ status: 'pending' });
  await fb.pass(LEASE_MS + 1, first);
  const silent = expect.stringMatching(/^b fell silent/);
  expect(await proof()).toMatchObject({
    status: 'partial',
    uncovered: [silent, 'bot should have 2 replicas.'],
  });
  await fb.started('d', { release: '2' });
  expect(await proof()).toMatchObject({ status: 'partial', uncovered: [silent] });
  await cutOff.leave();
  expect(await proof()).toMatchObject({ status: 'holds', uncovered: [] });
});
