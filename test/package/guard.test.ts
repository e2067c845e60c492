import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { filesUnder } from '../../src/config/files.ts';
import { mailerProject } from '../drills/small-agent.ts';
import { CONFIG, eventsIn } from '../guard/guarded.ts';
import { firebreak, startNode } from '../support/cli.ts';
import { CHECKOUT, folderWith } from '../support/folder.ts';
import { PATIENCE, recorder, serve } from '../support/server.ts';

// The packed guard is installed in an empty folder, where nothing of the checkout can be found.
const installed = mkdtempSync(join(tmpdir(), 'firebreak-guard-'));
const modules = join(installed, 'node_modules');
const OTEL = '@opentelemetry/sdk-trace-base';
const read = (...path: string[]) => readFileSync(join(...path), 'utf8');

beforeAll(() => {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('npm_')));
  const npm = (...args: string[]) => execFileSync('npm', args, { cwd: installed, env, encoding: 'utf8' });
  writeFileSync(join(installed, 'package.json'), '{ "private": true, "type": "module" }');
  const tarball = npm('pack', '--silent', '--ignore-scripts', join(CHECKOUT, 'packages/guard')).trim();
  npm('install', '--no-audit', '--no-fund', `./${tarball}`);
});

afterAll(() => rmSync(installed, { recursive: true, force: true }));

/** Lets a project import the installed guard, beside `firebreak`. */
function withGuard(root: string) {
  symlinkSync(join(modules, 'firebreak-guard'), join(root, 'node_modules/firebreak-guard'));
  return root;
}

const onItsOwnPackage = (source: string) => {
  expect(source).toContain("'firebreak/guard'");
  return source.replace("'firebreak/guard'", "'firebreak-guard'");
};

const agentCalling = (url: string) => `
  import { createGuard, RefusedError } from 'firebreak-guard';
  const guard = createGuard({ agent: 'bot' });
  const refund = guard.tool('refund', () => fetch('${url}/refunds', { method: 'POST' }).then(() => {}));
  const work = (ticket) => guard.run({ input: { ticket }, workId: ticket }, (job) => refund({ order: job.ticket }));`;

test('it installs under 10 MB, with two dependencies, nothing native and no install script', () => {
  const files = filesUnder(modules);
  expect(files.reduce((bytes, file) => bytes + statSync(file).blocks * 512, 0)).toBeLessThan(10e6);
  expect(files.map((file) => basename(file)).filter((name) => /\.(node|so|wasm|gyp)$/.test(name))).toEqual(
    [],
  );
  const { packages } = JSON.parse(read(installed, 'package-lock.json'));
  expect(Object.keys(packages)).toEqual([
    '',
    'node_modules/firebreak-guard',
    'node_modules/re2js',
    'node_modules/ws',
  ]);
  expect(JSON.stringify(packages)).not.toContain('hasInstallScript');
});

test("it has Firebreak's version and licence, and the licence of each library in it", () => {
  const [own, whole] = [join(modules, 'firebreak-guard'), CHECKOUT];
  const [guard, all] = [own, whole].map((folder) => JSON.parse(read(folder, 'package.json')));
  expect(all).toMatchObject({ version: guard.version, dependencies: guard.dependencies });
  expect(read(own, 'LICENSE')).toBe(read(whole, 'LICENSE'));
  for (const entry of ['index', 'otel']) {
    const { sources } = JSON.parse(read(own, `dist/${entry}.js.map`));
    const bundled = new Set<string>(
      sources.flatMap((source) => /node_modules\/([^/]+)/.exec(source)?.[1] ?? []),
    );
    expect(bundled).toContain('zod');
    for (const name of bundled) expect(read(own, `dist/${entry}.js.LICENSES.txt`)).toContain(`= ${name} =`);
  }
});

test('its types are whole without Firebreak or zod', () => {
  writeFileSync(
    join(installed, 'agent.ts'),
    `import { createGuard, RefusedError, type TraceEvent } from 'firebreak-guard';
     import { withPolicy } from 'firebreak-guard/otel';
     const { lookup } = createGuard({ agent: 'bot' }).tools({ lookup: async (_: { id: string }) => 3 });
     export const days: number = await lookup({ id: 'o-1' });
     // @ts-expect-error
     await lookup({ id: 1 });
     // @ts-expect-error
     export const code: TraceEvent['code'] = 'fine';
     // @ts-expect-error
     new RefusedError('bored');
     // @ts-expect-error
     withPolicy(1, { agent: 'bot' });`,
  );
  const otel = join(CHECKOUT, 'node_modules', OTEL);
  const compilerOptions = {
    strict: true,
    noEmit: true,
    module: 'nodenext',
    types: ['node'],
    typeRoots: [join(CHECKOUT, 'node_modules/@types')],
    // The optional peer, which an agent that uses the otel entry has.
    paths: { [OTEL]: [join(otel, JSON.parse(read(otel, 'package.json')).types)] },
  };
  writeFileSync(join(installed, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: ['agent.ts'] }));
  const tsc = startNode(installed, [join(CHECKOUT, 'node_modules/typescript/bin/tsc')]);
  return expect(tsc.ended).resolves.toMatchObject({ code: 0, stdout: '' });
});

test('a real server halts it, and the service gets no further write', async () => {
  const shop = await recorder();
  const root = folderWith({ 'firebreak.yaml': `${CONFIG}pseudonymKeys: [{ env: KEY }]` });
  const key = { KEY: 'a-key-for-this-test-and-nothing-else' };
  const server = await serve(root, [], key);
  const newer = 'connectors: { vectors: { type: not-yet-invented } }\nbudgets: {}';
  writeFileSync(join(installed, 'firebreak.yaml'), `${read(root, 'firebreak.yaml')}\n${newer}`);
  writeFileSync(
    join(installed, 'agent.mjs'),
    `${agentCalling(shop.url)}
     for (let job = 0; ; job++) {
       await work('t-' + job).catch((error) => console.log(error instanceof RefusedError && error.refusal));
       await new Promise((resolve) => setTimeout(resolve, 20));
     }`,
  );
  const address = { FIREBREAK_URL: server.url, FIREBREAK_TOKEN: await server.tokenFor('bot', 'agent') };
  const agent = startNode(installed, ['agent.mjs'], { ...key, ...address });
  await expect.poll(() => shop.requests.length, PATIENCE).toBeGreaterThan(2);

  expect(await firebreak(root, ['halt', 'bot'], key)).toMatchObject({ code: 0 });
  const refusals = () => agent.output.stdout.match(/^halt$/gm)?.length ?? 0;
  const [writes, refused] = [shop.requests.length, refusals()];
  await expect.poll(refusals, PATIENCE).toBeGreaterThan(refused + 5);
  expect(shop.requests).toHaveLength(writes);
});

test('its model adapter and its otel entry record what the policy allows', async () => {
  const root = withGuard(folderWith({ 'firebreak.yaml': CONFIG }));
  symlinkSync(join(CHECKOUT, 'node_modules/@opentelemetry'), join(root, 'node_modules/@opentelemetry'));
  const program = `
    import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
    import { createGuard } from 'firebreak-guard';
    import { withPolicy } from 'firebreak-guard/otel';
    const guard = createGuard({ agent: 'bot' });
    const answer = { model: 'gpt-4o', choices: [{ message: { content: 'Hi' } }], usage: { prompt_tokens: 7 } };
    const ask = guard.modelFetch(async () => Response.json(answer));
    const request = { method: 'POST', body: '{"model":"gpt-4o"}' };
    await guard.run({ input: {} }, () => ask('http://model.invalid/v1/chat/completions', request).then(() => {}));
    await guard.close();
    const vendor = new InMemorySpanExporter();
    const provider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(withPolicy(vendor, { agent: 'bot' }))] });
    provider.getTracer('shop').startSpan('Mail to Ada').end();
    await provider.forceFlush();
    console.log(JSON.stringify(vendor.getFinishedSpans().map(({ name }) => name)));`;
  const { json } = await startNode(root, ['--input-type=module', '--eval', program]).ended;
  expect(json()).toEqual(['invoke_agent bot']);
  expect(eventsIn(root)).toContainEqual(expect.objectContaining({ name: 'gpt-4o', input_tokens: 7 }));
});

test('a replay of it writes nothing, as a command or as a function of the other package', async () => {
  const shop = await recorder();
  const agent = `${agentCalling(shop.url)}\nawait work('t-1'); await guard.close();`;
  const mixed = `${agentCalling(shop.url)}
    import * as other from 'firebreak/guard';
    const recording = JSON.parse(process.argv[2]);
    let thrown;
    const { refusedWrites } = await other.replay({ recording }, () => work('t-1').catch((error) => (thrown = error)));
    console.log(JSON.stringify([refusedWrites, thrown instanceof RefusedError, thrown instanceof other.RefusedError]));`;
  const root = withGuard(folderWith({ 'firebreak.yaml': CONFIG, 'agent.mjs': agent, 'mixed.mjs': mixed }));
  await startNode(root, ['agent.mjs']).ended;
  await firebreak(root, ['traces', 'import', '.firebreak/events.jsonl']);
  const recording = eventsIn(root);

  const asCommand = await firebreak(root, ['replay', recording[0].trace_id, '--json']);
  expect(asCommand.json()).toMatchObject({ refusedWrites: ['refund'] });
  const asFunction = await startNode(root, ['mixed.mjs', JSON.stringify(recording)]).ended;
  expect(asFunction.json()).toEqual([['refund'], true, true]);
  expect(shop.requests).toHaveLength(1);
});

test('a search of it, replays included, goes as it does with `firebreak/guard`', async () => {
  const scenario = read(CHECKOUT, 'test/nightly/scenarios/guarded.scenario.ts');
  const config = read(CHECKOUT, 'test/nightly/scenarios/firebreak.yaml');
  const search = async (source: string) => {
    const root = withGuard(folderWith({ 'firebreak.yaml': config, 'guarded.scenario.ts': source }));
    const { code, stdout, stderr } = await firebreak(root, [
      'explore',
      'guarded.scenario.ts',
      '--runs',
      '0',
      '--max-faults',
      '1',
    ]);
    return [code, /\d+ runs/.exec(stdout)?.[0] ?? stdout + stderr];
  };
  const outcome = await search(onItsOwnPackage(scenario));
  expect(outcome).toEqual([0, expect.stringMatching(/^\d\d+ runs$/)]);
  expect(outcome).toEqual(await search(scenario));
});

test('a drill of it passes', async () => {
  const root = withGuard(mailerProject());
  writeFileSync(join(root, 'mailer.mjs'), onItsOwnPackage(read(root, 'mailer.mjs')));
  expect((await firebreak(root, ['drill', 'mail', '--json'])).json().verdict).toBe('pass');
});
