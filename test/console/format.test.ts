import { expect, onTestFinished, test, vi } from 'vitest';
import { moment } from '../../src/console/parts/format.ts';

test('a date has its year only when that is not this one', () => {
  vi.setSystemTime(new Date(2031, 5, 15));
  onTestFinished(() => void vi.useRealTimers());
  expect(moment(new Date(2030, 5, 15).getTime())).toContain('2030');
  expect(moment(new Date(2031, 0, 15).getTime())).not.toContain('2031');
});
