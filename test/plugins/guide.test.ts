import { readdirSync, readFileSync, symlinkSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { firebreak, startNode } from '../support/cli.ts';
import { CHECKOUT, folderWith } from '../support/folder.ts';

const read = (file: string) => readFileSync(join(CHECKOUT, file), 'utf8');
const blocks = (language: string) =>
  [...read('docs/plugins.md').matchAll(new RegExp(`^\`\`\`${language}\\n([^]*?)^\`\`\``, 'gm'))].map(
    ([, text]) => text,
  );
const [queue, queueTest] = blocks('js');
const [config, runbook, searchConfig] = blocks('yaml');

function installed(files) {
  const root = folderWith(files);
  symlinkSync(join(CHECKOUT, 'node_modules/zod'), join(root, 'node_modules/zod'));
  return root;
}

test("the guide's action drains the queue, in a project that has not installed Firebreak", async () => {
  const root = folderWith({
    'firebreak.yaml': config,
    'plugins/queue.mjs': queue,
    'runbooks/drain.yaml': runbook,
    'jobs/1': '',
    'jobs/2': '',
  });
  unlinkSync(join(root, 'node_modules/firebreak'));
  expect(await firebreak(root, ['check'])).toMatchObject({ code: 0 });
  expect(await firebreak(root, ['run', 'drain'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('0 of 2 jobs are left.'),
  });
  expect(readdirSync(join(root, 'jobs'))).toEqual([]);
});

test("the guide's test passes under Node's runner, and fails an action that drops nothing", async () => {
  const runWith = (plugin: string) => {
    const root = installed({ 'plugins/queue.mjs': plugin, 'plugins/queue.test.mjs': queueTest });
    return startNode(root, ['--test', '--test-reporter=tap', 'plugins/queue.test.mjs'], { TMPDIR: root })
      .ended;
  };
  expect(await runWith(queue)).toMatchObject({ code: 0, stdout: expect.stringContaining('# pass 3') });
  expect(await runWith(queue.replace('rmSync(job, { force: true })', ''))).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('The proof is refuted'),
  });
});

test("the guide's connector passes the check, and is under 80 lines", async () => {
  const example = read('examples/plugins/elasticsearch.mjs');
  const root = installed({ 'firebreak.yaml': searchConfig, 'plugins/elasticsearch.mjs': example });
  expect(await firebreak(root, ['check'])).toMatchObject({ code: 0 });
  expect(example.trimEnd().split('\n').length).toBeLessThan(80);
});
