// Random agents are recorded, made into cases, re-keyed and replayed, with the real guard at every step.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { loadProject } from '../../src/config/project.ts';
import { draftFromTrace } from '../../src/datasets/drafts.ts';
import { pseudonymsIn, rekeyed } from '../../src/datasets/rekey.ts';
import { judgeReplay } from '../../src/datasets/running/replay-case.ts';
import { createGuard, replay } from '../../src/guard/index.ts';
import { recordingOf } from '../../src/guard/replay/recording.ts';
import { settled } from '../../src/policy/event.ts';
import { Keyring } from '../../src/policy/keyring.ts';
import { withScratchFolder } from '../../src/pods/scratch.ts';
import { folderWith, readJsonLines } from '../support/folder.ts';
import { runsCosting } from '../support/properties.ts';

const POLICY = `
agents:
  shop: { input: { ids: { list: pseudonym } }, output: { failures: { int: [0, 100] } } }
tools:
  lookup: { effect: read, args: { id: { pseudonym: uuid } }, result: { id: { pseudonym: email } } }
  refund: { identity: [id], args: { id: reference }, result: { id: reference } }
  mail: { identity: [id], args: { id: pseudonym }, result: { id: { pseudonym: 'M-####' } } }
`;

/** Each step calls some tools side by side, on values that the agent was given or has been told since. */
const call = fc.record({ tool: fc.constantFrom('lookup', 'refund', 'mail'), value: fc.nat(8) });
const programs = fc.record({
  ids: fc.array(fc.string({ unit: 'grapheme' }), { minLength: 1, maxLength: 3 }),
  steps: fc.array(fc.array(call, { minLength: 1, maxLength: 3 }), { maxLength: 6 }),
  failing: fc.array(fc.boolean(), { minLength: 1, maxLength: 18 }),
});

async function act(options, { ids, steps, failing }) {
  const guard = createGuard({ agent: 'shop', onWarning() {}, ...options });
  const done = [];
  let calls = 0;
  const tool = (name) => (args) => {
    if (failing[calls++ % failing.length]) throw new Error('It failed.');
    if (name !== 'lookup') done.push(`${name} ${args.id}`);
    return { id: `${name}:${calls % 3}` };
  };
  const tools = guard.tools({ lookup: tool('lookup'), refund: tool('refund'), mail: tool('mail') });
  await guard.run({ input: { ids }, workId: 'job' }, async (input) => {
    const known = [...input.ids];
    let failures = 0;
    for (const step of steps) {
      const results = await Promise.allSettled(
        step.map((one) => tools[one.tool]({ id: known[one.value % known.length] })),
      );
      for (const result of results) {
        if (result.status === 'fulfilled') known.push(result.value.id);
        else failures++;
      }
    }
    return { failures };
  });
  await guard.close();
  return done;
}

test('a re-keyed case replays, writes nothing, and fails exactly when the real run repeated a write', async () => {
  const project = folderWith({ 'firebreak.yaml': POLICY });
  const keys = { config: loadProject(project).config, keyring: new Keyring(['k']) };
  const property = fc.asyncProperty(programs, fc.string(), (program, key) =>
    withScratchFolder(async (sandbox) => {
      const file = `${sandbox}/events.jsonl`;
      const writes = await act({ project, file }, program);
      const original = draftFromTrace(keys, settled(readJsonLines(file)), {});
      const pinned = rekeyed(original, key);
      const { recording } = pinned.run;
      expect(pseudonymsIn(original).filter((pseudonym) => pseudonymsIn(pinned).includes(pseudonym))).toEqual(
        [],
      );

      let liveWrites;
      const result = await replay(
        { recording, sandbox },
        async () => (liveWrites = await act({ project, file }, program)),
      );
      expect({ verdict: result.verdict, liveWrites, landed: result.sandboxWrites }).toEqual({
        verdict: 'pass',
        liveWrites: [],
        landed: new Set(writes).size,
      });
      const { verdict } = judgeReplay(recordingOf(recording), recordingOf(result.events), pinned.expect);
      expect(verdict).toBe(new Set(writes).size < writes.length ? 'fail' : 'pass');
    }),
  );
  await fc.assert(property, { numRuns: runsCosting(3) });
});
