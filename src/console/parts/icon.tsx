import type { ReactNode } from 'react';

const RING = 'M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5Z';

/** Strokes on a grid of 16. Each state has a shape of its own, so none rests on its colour. */
const PATHS = {
  ring: RING,
  check: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  cross: `${RING}M5.9 5.9l4.2 4.2m0-4.2-4.2 4.2`,
  clock: `${RING}M8 4.8V8l2.1 1.4`,
  question: `${RING}M6.3 6.4a1.75 1.75 0 1 1 2.5 1.6c-.5.3-.8.5-.8 1M8 11.2v.1`,
  tilde: `${RING}M4.7 9c2.2-5.6 4.4 3.6 6.6-2`,
  minus: `${RING}M5.4 8h5.2`,
  pause: `${RING}M6.5 5.8v4.4m3-4.4v4.4`,
  play: `${RING}M6.7 5.7v4.6L10.4 8Z`,
  dot: `${RING}M8 7a1 1 0 1 0 0 2 1 1 0 0 0 0-2Z`,
  spinner: 'M8 1.75A6.25 6.25 0 1 1 1.75 8',
  warning: 'M8 2.2 14.4 13.4H1.6ZM8 6.6v3M8 11.4v.1',
  repeat: 'M2.5 7.5V7a3 3 0 0 1 3-3h8l-2-2m2 6.5V9a3 3 0 0 1-3 3h-8l2 2',
  bolt: 'M9 1.5 3.5 9H8l-1 5.5L12.5 7H8Z',
  pulse: 'M1.5 8h3l2-5 3 10 2-5h3',
  list: 'M2.5 4h11M2.5 8h11M2.5 12h7',
  waterfall: 'M2 3.5h6M5 8h6M9 12.5h5',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9ZM10.3 10.3 14 14',
  plus: 'M8 3v10M3 8h10',
  chevron: 'm6 4 4 4-4 4',
  moon: 'M13.8 9.6A6 6 0 0 1 6.4 2.2a6 6 0 1 0 7.4 7.4Z',
  leave: 'M6.5 2.5h-4v11h4M6.5 8H14l-2.8-2.8M14 8l-2.8 2.8',
};
export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): ReactNode {
  return (
    <svg className={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden>
      <path d={PATHS[name]} />
    </svg>
  );
}
