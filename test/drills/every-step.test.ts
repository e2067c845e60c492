import { expect, test } from 'vitest';
import { firebreak } from '../support/cli.ts';
import { folderWith } from '../support/folder.ts';
import { scoreOf } from './small-agent.ts';

test(
  'no playbook write happens twice when each step loses its worker and its replies',
  { timeout: 240_000 },
  async () => {
    const result = (await firebreak(folderWith(), ['drill', '--every-step', '--json'])).json();
    const fired = (name) => result.faults.filter(({ fault, fired: did }) => fault === name && did);

    expect(result.scorecard.filter(({ why }) => why)).toEqual([]);
    expect(fired('worker-kill')).toHaveLength(10);
    expect(fired('reset')).toHaveLength(5);
    expect(scoreOf(result, 'Repeated playbook writes').value).toBe('0 of 5');
    expect(result.verdict).toBe('pass');
  },
);
