// What goes wrong, and what comes right again.
import { setTimeout as sleep } from 'node:timers/promises';
import { currentIncident } from '../responder.ts';
import { LEASE_MS } from '../world/project.ts';
import { PLACES, runningPod } from './agent.ts';

/** A move on a pod that is running. */
function onPod(weight, play) {
  return {
    weight,
    takes: [PLACES],
    play: ({ world }, place) => (runningPod(world, place) ? play(world.places[place]) : false),
  };
}

export const FAULTS = {
  cut: onPod(5, (pod) => pod.link.cut()),
  lag: onPod(3, (pod) => void (pod.link.state = 'lagging')),
  kill: onPod(3, (pod) => pod.stop('SIGKILL')),

  /** Replaces a pod, after a graceful stop if it still runs. */
  restart: {
    weight: 4,
    takes: [PLACES],
    async play({ world }, place) {
      await world.places[place].stop('SIGTERM');
      await world.startPod(place, world.places[place].kind);
    },
  },

  /** Replaces a pod as a rolling update does: the old one stops once the new one is up. */
  roll: {
    weight: 3,
    takes: [PLACES],
    async play({ world }, place) {
      const old = runningPod(world, place);
      // While both run, nothing can tell the two from a full set, so a halt would miss a pod that has no lease.
      const couldHide = world.running.some(({ hasLease }) => !hasLease);
      if (!old || (couldHide && (world.halts.length > 0 || world.incidents.size > 0))) return false;
      await world.startPod(place, old.kind);
      await old.stop('SIGTERM');
    },
  },

  /** It is never drawn: before an incident, a few seconds with no guard look just like a restart. */
  'deploy the guard': {
    async play({ world }, place) {
      await world.places[place].stop('SIGTERM');
      await world.startPod(place, 'guarded');
    },
  },

  /** Mends every link, and replaces every dead pod. */
  heal: {
    weight: 3,
    async play({ world }) {
      if (world.isConnected) return false;
      for (const { link } of world.running) link.state = 'up';
      for (const place of PLACES.filter((one) => !runningPod(world, one)))
        await world.startPod(place, world.places[place].kind);
    },
  },

  'outlast a lease': { weight: 2, play: () => sleep(LEASE_MS + 2000) },

  /** Waits until every claim that must come to hold does. */
  settle: { weight: 3, play: (trial) => trial.settle() },

  'end the command': {
    weight: 1,
    takes: [['succeeds', 'fails']],
    play({ world }, ending) {
      const asked = currentIncident(world);
      const wipe = asked && world.wipeOf(asked.id);
      return wipe?.isHeld ? wipe.end(ending) : false;
    },
  },

  'step the clock': {
    weight: 1,
    isServerWide: true,
    takes: [[10, 600]],
    play: ({ world }, seconds) => world.firebreak.stepClock(1000 * seconds),
  },

  'crash the server': {
    weight: 1,
    isServerWide: true,
    async play({ world: { firebreak } }) {
      await firebreak.stop('SIGKILL');
      await firebreak.start();
    },
  },
};
