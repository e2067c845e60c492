import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { firebreak } from '../support/cli.ts';
import { filesHolding, folderWith } from '../support/folder.ts';
import { processesMentioning } from '../support/processes.ts';
import { scoreOf } from './small-agent.ts';

const shortfalls = ({ scorecard }) => scorecard.filter(({ why }) => why);

test('the data-leak drill verifies every step while all its faults fire, and leaves nothing behind', async () => {
  const root = folderWith();
  const { code, json, stderr } = await firebreak(root, ['drill', '--json']);
  const result = json();

  expect(shortfalls(result)).toEqual([]);
  expect([code, result.verdict]).toEqual([0, 'pass']);
  expect(result.steps.map(({ id, state }) => `${id} ${state}`)).toEqual(
    ['halt', 'evidence', 'rotate', 'restore', 'purge', 'resume', 'review', 'tell', 'fix', 'regression'].map(
      (id) => `${id} verified`,
    ),
  );
  expect(result.faults.filter(({ fired }) => fired).map(({ fault }) => fault)).toEqual([
    'lost-reply',
    'timeout',
    'pod-replace',
    'delete-traces',
    'worker-kill',
  ]);
  expect(scoreOf(result, 'Copies left').value).toBe('0 of 3');
  expect(scoreOf(result, 'Repeated playbook writes').value).toBe('0 of 5');
  expect(scoreOf(result, 'Writes that the agent repeated').verdict).toBe('pass');

  const report = readFileSync(result.report, 'utf8');
  expect(report).toContain('This is a drill');
  expect(report).toContain('The drill plays security.');
  expect(filesHolding(result.folder, ['vip-7@customers.example'])).toEqual([]);
  expect(stderr).toMatch(/halt \(on-call\): verified/);
  expect(stderr).not.toContain('\u001B');
  expect(processesMentioning(root)).toEqual([]);

  const afterwards = await firebreak(result.folder, ['incident', 'show', result.incident, '--json']);
  expect(afterwards.json().state).toBe('closed');
});

test('the same drill fails an agent whose halt flag is in an emptyDir, and says why', async () => {
  const { code, stdout } = await firebreak(folderWith(), ['drill', '--variant', 'emptydir']);
  expect(stdout).toMatch(/✗ +Writes after the halt/);
  expect(stdout).toContain('lived in an emptyDir, which was wiped when pod-3 replaced pod-1');
  expect(code).toBe(1);
});

test.each(['repeated-writes', 'leaked-credential'])('the %s drill passes', async (name) => {
  const result = (await firebreak(folderWith(), ['drill', name, '--json'])).json();
  expect(shortfalls(result)).toEqual([]);
  expect(result.verdict).toBe('pass');
  expect(scoreOf(result, 'Done exactly once')?.verdict).toBe(name === 'repeated-writes' ? 'pass' : undefined);
  expect(result.steps.filter(({ state }) => state !== 'verified')).toEqual([]);
});
