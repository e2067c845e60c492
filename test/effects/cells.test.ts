import { expect, test } from 'vitest';
import { typed } from '../../src/effects/records/cells.ts';
import { timeOf } from '../../src/effects/records/times.ts';

const TIME = Date.parse('2026-03-14T13:05:00Z');

test.each([
  TIME,
  TIME / 1000,
  '2026-03-14T14:05:00+01:00',
  '2026-03-14 13:05',
  '3/14/2026 1:05 PM',
  '14/03/26 13:05:00',
  '14.03.2026 13:05',
  'March 14, 2026, 13:05 UTC',
])('%s is read as one time', (value) => {
  expect(timeOf(value)).toBe(TIME);
});

test('a date that could be two days, or that has no hour, is refused', () => {
  expect(() => timeOf('03/04/2026 13:05')).toThrow('day-first or month-first');
  expect(timeOf('03/04/2026 13:05', { dates: 'day-first' })).toBe(Date.parse('2026-04-03T13:05:00Z'));
  expect(() => timeOf('2026-03-14')).toThrow('is not a time');
});

test.each([
  ['2026-03-14 14:05', 'Europe/Berlin'],
  ['2026-03-14 09:05', 'America/New_York'],
  ['2026-03-14 18:35', 'Asia/Kolkata'],
  ['2026-03-14 13:05', 'Europe/London'],
  ['2026-03-14 13:05 UTC', 'Asia/Kolkata'],
])('%s is read as that time in %s', (value, zone) => {
  expect(timeOf(value, { zone })).toBe(TIME);
});

test('an amount is read however it is spelled, unless it could be two', () => {
  const amount = (text) => typed(text, { number: [0, 1e6] });
  for (const text of ['1250.75', '$1,250.75', '1.250,75 EUR', '1 250,75', '1.25075E+03'])
    expect(amount(text)).toBe(1250.75);
  expect([amount('N/A'), typed('1,250', { int: [0, 1e6] })]).toEqual([undefined, 1250]);
  expect(() => amount('1,250')).toThrow('thousands or decimals');
});
