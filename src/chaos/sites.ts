// Every run of a search meets the same few sites, so each is spelled once. V8 hashes a new string for each look-up.
import { memoized } from '../../stubs/memoized.ts';
import { stackedSlot } from './schedule.ts';

interface Sites {
  /** Such as `payments POST /refunds`. */
  place: string;
  /** The site of the nth call there, from 1. */
  at(nth: number): { site: string; stackedSlot: string };
}

export const sitesOf = memoized((place): Sites => {
  const known: ReturnType<Sites['at']>[] = [];
  const spell = (site: string): ReturnType<Sites['at']> => ({ site, stackedSlot: stackedSlot(site) });
  return { place, at: (nth) => (known[nth - 1] ??= spell(`${place} #${nth}`)) };
});

export const sitesOfRoute = memoized((service) => memoized((route) => sitesOf(`${service} ${route}`)));
