import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, onTestFinished, vi } from 'vitest';
import { stringify } from 'yaml';
import { createGuard } from '../../src/guard/index.ts';
import { startChild } from '../../src/pods/child.ts';
import { CleanUp } from '../../src/pods/clean-up.ts';
import { BIN, firebreak } from '../support/cli.ts';
import { apiOf, PATIENCE } from '../support/server.ts';

/**
 * One `firebreak serve` for all the tests of a file.
 * @param configure Gives `firebreak.yaml`. It is handed the way to undo what it starts.
 */
export function sharedServer(
  configure: (onEnd: (undo: () => unknown) => void, root: string) => unknown,
  env: Record<string, string> = {},
  flags: string[] = [],
) {
  const cleanUp = new CleanUp();
  const shared = {} as ReturnType<typeof apiOf> & ReturnType<typeof inProject>;
  afterAll(() => cleanUp.run());
  beforeAll(async () => {
    const root = realpathSync(mkdtempSync(join(tmpdir(), 'firebreak-test-')));
    cleanUp.add(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
    mkdirSync(join(root, 'runbooks'));
    writeFileSync(
      join(root, 'firebreak.yaml'),
      stringify(await configure((undo) => cleanUp.add(undo), root)),
    );
    const serve = startChild([process.execPath, BIN, 'serve', '--port', '0', ...flags], {
      cwd: root,
      env: { ...process.env, ...env },
    });
    cleanUp.add(() => serve.stop());
    const file = join(root, '.firebreak/server.json');
    await vi.waitUntil(() => existsSync(file), PATIENCE);
    const { url, token } = JSON.parse(readFileSync(file, 'utf8'));
    const api = apiOf(url, token);
    Object.assign(shared, api, inProject(root, api));
  });
  return shared;
}

function inProject(root: string, server: ReturnType<typeof apiOf>) {
  const { url, token, api } = server;
  let runbooks = 0;

  /** Writes a runbook, and gives its name. A step is on-call's unless it says otherwise. */
  function runbook(steps: object[], rest: object = {}) {
    const whole = {
      name: `runbook-${++runbooks}`,
      ...rest,
      steps: steps.map((step) => ({ owner: 'on-call', ...step })),
    };
    writeFileSync(join(root, 'runbooks', `${whole.name}.yaml`), stringify(whole));
    return whole.name;
  }

  return {
    root,
    runbook,
    /** Opens an incident with these steps. It is cancelled when the test ends. */
    async run(steps: object[], as = token): Promise<string> {
      const id = await server.open(runbook(steps), {}, as);
      onTestFinished(() => api(`incidents/${id}/cancel`, { reason: 'The test is over.' }).then(() => {}));
      return id;
    },
    cli: (...args: string[]) => firebreak(root, args),
    /** A replica with the real guard. It leaves when the test ends. */
    guard(agent: string, options: object = {}) {
      const guard = createGuard({ agent, project: root, server: { url, token }, onWarning() {}, ...options });
      onTestFinished(() => guard.close());
      return guard;
    },
    lines: (file: string) => linesOf(join(root, file)),
    touch: (file: string) => writeFileSync(join(root, file), ''),
    timeline: async (id: string) => (await api(`incidents/${id}`)).timeline,
  };
}

export function linesOf(file: string) {
  return existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : [];
}

/** A `command` step that runs a line of shell. */
export function shell(id: string, script: string, rest: { verify?: string; [key: string]: unknown } = {}) {
  const { verify, idempotent, ...step } = rest;
  return {
    id,
    action: 'command',
    with: { run: ['sh', '-c', script], verify: verify && ['sh', '-c', verify], idempotent },
    ...step,
  };
}

/** A line of shell that blocks until a file appears. */
export function untilExists(file: string) {
  return `until [ -e ${file} ]; do sleep 0.05; done`;
}
