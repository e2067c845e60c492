import { describe, expect, test } from 'vitest';
import { InputError } from '../../../src/errors.ts';
import * as conformance from '../../../src/plugin/conformance/index.ts';
import { PATIENCE } from '../../support/server.ts';
import { configMap, deployment } from '../kubernetes-objects.ts';
import { connector } from '../project.ts';
import { runSuite, shipped } from './shipped.ts';

const flags = configMap('flags', { halted: 'false', colour: 'blue' });
const bot = deployment('bot');

const SWITCHES = [
  {
    config: { type: 'kubernetes-flag', configMap: 'flags', deployment: 'bot' },
    object: flags,
    on: 'signalled',
    halted: { data: { halted: 'true', colour: 'blue' } },
    original: { data: flags.data },
    changed: { data: { halted: 'no' } },
  },
  {
    config: { type: 'kubernetes-scale', deployment: 'bot' },
    object: bot,
    on: 'stopped',
    halted: { spec: { replicas: 0 } },
    original: { spec: { replicas: 2 } },
    changed: { spec: { replicas: 5 } },
  },
];

/** What every switch must do, and what Kubernetes' two must do besides. `newNamespace` is given the objects to start with. */
export function switchSuite(server: string, newNamespace) {
  describe.each(SWITCHES)(
    `$config.type on ${server}`,
    ({ config, object, on, halted, original, changed }) => {
      async function setUp() {
        const namespace = await newNamespace([flags, bot, deployment('bystander')]);
        return { namespace, halter: connector('switch', { ...config, ...namespace.cluster }) };
      }

      runSuite(
        'a switch',
        conformance.switchSuite(
          shipped(async () => {
            const { namespace } = await setUp();
            const isOn = async () => {
              const { data, spec } = await namespace.read(object);
              return data?.halted === 'true' || spec?.replicas === 0;
            };
            return { config: { ...config, ...namespace.cluster }, isOn };
          }),
        ),
      );

      test('a hold turns it on, and a release puts back what was there, however often each is asked', async () => {
        const { namespace, halter } = await setUp();
        await expect.poll(namespace.pods, PATIENCE).toHaveLength(4);
        expect(await halter.read()).toMatchObject({ state: 'off', holders: [] });
        await halter.hold('inc-1');
        await halter.hold('inc-1');
        await expect.poll(() => halter.read(), PATIENCE).toMatchObject({ state: on, holders: ['inc-1'] });
        expect(await namespace.read(object)).toMatchObject(halted);
        expect(await namespace.pods()).toHaveLength(on === 'stopped' ? 2 : 4);

        await halter.release('inc-1');
        await halter.release('inc-1');
        expect(await halter.read()).toMatchObject({ state: 'off', holders: [] });
        expect(await namespace.read(object)).toMatchObject(original);
        await expect.poll(namespace.pods, PATIENCE).toHaveLength(4);
      });

      test('holders who arrive together are all kept, and it stays on until the last lets go', async () => {
        const { namespace, halter } = await setUp();
        await Promise.all(['a', 'b', 'c'].map((holder) => halter.hold(holder)));
        await Promise.all(['a', 'c', 'stranger'].map((holder) => halter.release(holder)));
        expect((await halter.read()).holders).toEqual(['b']);
        expect(await namespace.read(object)).toMatchObject(halted);
        await halter.release('b');
        expect(await namespace.read(object)).toMatchObject(original);
      });

      test('when a deploy undoes it, it reads as off, and a second hold remembers the first value', async () => {
        const { namespace, halter } = await setUp();
        await halter.hold('inc-1');
        await namespace.patch(object, changed);
        expect((await halter.read()).state).toBe('off');
        await halter.hold('inc-1');
        expect(await namespace.read(object)).toMatchObject(halted);
        await halter.release('inc-1');
        expect(await namespace.read(object)).toMatchObject(original);
      });

      test('a release keeps a value that somebody has set since', async () => {
        const { namespace, halter } = await setUp();
        await halter.hold('inc-1');
        await namespace.patch(object, changed);
        await halter.release('inc-1');
        expect(await namespace.read(object)).toMatchObject(changed);
      });

      test('its access is checked without a change, and a missing object is named', async () => {
        const { namespace, halter } = await setUp();
        expect((await halter.checkAccess()) ?? []).toEqual([]);
        expect(await namespace.read(object)).toMatchObject(original);
        const lost = connector('switch', { ...config, ...(await newNamespace([])).cluster });
        await expect(lost.hold('inc-1')).rejects.toThrow(InputError);
        await expect(lost.read()).rejects.toThrow(`cannot find the ${object.kind} ${object.metadata.name}`);
      });
    },
  );
}
