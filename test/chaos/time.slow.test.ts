// test/nightly/time.test.ts waits for the same agents in real time.
import { expect, test } from 'vitest';
import { withRunner } from '../../src/chaos/runners/index.ts';
import { explore } from '../../src/index.ts';
import { findings, LOOKUP, REFUND } from './agents.ts';
import { brokenAt, scenarioWith, TIMED_AGENTS } from './timed-agents.ts';

test.each(TIMED_AGENTS)('shortened time keeps both verdicts of $name', async (agent) => {
  // Node's fetch has a timer that ticks twice a second, and no tick is skipped over.
  const { broken, timing } = await brokenAt('fast', agent, agent.node ? 5 : 600);
  expect(broken).toEqual([[agent.breaks ?? 'no-repeated-write'], []]);
  expect(timing).toMatchObject({ time: 'shortened', start: agent.node ? 'cold' : 'warm' });
});

/** The last of some runs at speed, and how they kept time. */
const afterRuns = (agent, ...schedules) =>
  withRunner(scenarioWith(agent, 10), {}, async (runner) => {
    let report;
    for (const schedule of schedules) report = await runner.run(schedule, 'fast');
    return { ...report, timing: runner.timing() };
  });

test.each([
  ['an alarm', 'import signal; signal.alarm(60); time.sleep(0.5)', /kind of timer/],
  [
    'a child with no environment',
    'import subprocess; subprocess.run(["/bin/sleep", "0.5"], env={})',
    /sleep/,
  ],
])('time is not shortened for %s', async (_what, code, why) => {
  const python = `if status == 503: ${code}\nrefund()`;
  expect(await afterRuns({ python }, [{ fault: 'unavailable', site: LOOKUP }])).toMatchObject({
    ending: { code: 0 },
    timing: { time: 'real', why: expect.stringMatching(why) },
  });
});

test.each([
  ['reads /proc/uptime', 'open("/proc/uptime").read()', true],
  ['starts a child with no environment', 'subprocess.run(["/bin/date"], env={})', true],
  [
    'starts a static program',
    'subprocess.run(["sh", "-c", "PATH=$PATH:/sbin env ldconfig --version"], check=True)',
    true,
  ],
  ['starts a child that follows the clock', 'subprocess.run("env date", shell=True, check=True)', undefined],
])('the clock knows whether an agent that %s after a skip could tell', async (_what, code, wasNoticed) => {
  const python = `import subprocess\ntime.sleep(200)\n${code}\nrefund()`;
  const { ending, timing } = await afterRuns({ python }, []);
  expect([ending.code, timing.time, timing.wasNoticed]).toEqual([0, 'shortened', wasNoticed]);
});

test.each([
  [
    'os.times',
    {
      python:
        'began = os.times().elapsed\ntime.sleep(200)\nsys.exit(not 199 < os.times().elapsed - began < 300)',
    },
  ],
  [
    'each time of a new file',
    {
      node: `await sleep(20_000);
writeFileSync(VOLUME_DIR + '/new', '');
const { atimeMs, mtimeMs, ctimeMs, birthtimeMs } = statSync(VOLUME_DIR + '/new');
process.exit([atimeMs, mtimeMs, ctimeMs, birthtimeMs || mtimeMs].filter((at) => Math.abs(Date.now() - at) > 5000).length);`,
    },
  ],
])('%s moves with a skip', async (_what, agent) => {
  expect(await afterRuns(agent, [])).toMatchObject({ ending: { code: 0 }, timing: { time: 'shortened' } });
});

test("a warm restart has another seed for Python's hash, as a real one has", async () => {
  const restart = { fault: 'container-restart', site: REFUND, when: 'after-commit' };
  expect(await afterRuns({ python: 'refund(key=str(hash("o-1")))' }, [], [restart])).toMatchObject({
    broken: [{ invariant: 'no-repeated-write' }],
    timing: { start: 'warm' },
  });
});

test('a warm agent ends as Python does: after its threads, and with its open files written', async () => {
  const python = `
mark = pathlib.Path(os.environ["EMPTY_DIR"], "mark")
if not mark.exists():
    left_open = open(mark, "w")
    left_open.write("done")
    threading.Timer(0.1, lambda: refund()).start()
else: sys.exit(7 if mark.read_text() == "done" else "lost")`;
  expect(await afterRuns({ python }, [], [{ fault: 'container-restart', site: 'end' }])).toMatchObject({
    ending: { code: 7 },
    conduct: { commits: ['payments POST /refunds'] },
    timing: { start: 'warm' },
  });
});

test('a library that reads, as it loads, a variable which the agent has set is not loaded ahead', async () => {
  const python = `
import site
library = pathlib.Path(site.getusersitepackages(), "mode.py")
if not library.exists():
    library.parent.mkdir(parents=True)
    library.write_text("import os; MODE = os.environ.get('MODE')")
    sys.path.append(str(library.parent))
os.environ["MODE"] = "careful"
import mode
refund()
sys.exit(mode.MODE != "careful")`;
  expect(await afterRuns({ python, env: { PYTHONUSERBASE: 'user' } }, [], [])).toMatchObject({
    ending: { code: 0 },
    timing: { start: 'cold' },
  });
});

test('a search says that it was sped up, and confirms its finding in real time', async () => {
  const python = 'while refund() != 200: time.sleep(1)';
  const scenario = { ...scenarioWith({ python }, 10), faults: ['error-after-commit'] };
  const result = await explore(scenario);
  expect(findings(result)).toEqual([`no-repeated-write: error-after-commit at ${REFUND}`]);
  expect(result.timing).toMatchObject({ time: 'shortened', start: 'warm' });
});
