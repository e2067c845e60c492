// What a responder does to the agent, with no incident.
import { until } from '../patience.ts';

export const HALT_MOVES = {
  halt: {
    weight: 6,
    takes: [['writes', 'all', ['refund'], ['lookup'], ['mail', 'lookup'], ['refnd']]],
    async play({ world }, scope) {
      await world.api(`agents/${world.agent}/halt`, { scope });
      world.halts.push(scope);
    },
  },

  resume: {
    weight: 4,
    async play({ world }) {
      if (world.halts.length === 0) return false;
      await world.api(`agents/${world.agent}/resume`, {});
      world.halts = [];
    },
  },

  /** Says, truly, that the pods which vanished are dead. */
  'state the dead gone': {
    weight: 2,
    async play({ world }) {
      const dead = world.pods.filter(
        (pod) => pod.state === 'vanished' && pod.link.replica && !pod.isStatedGone,
      );
      if (dead.length === 0) return false;
      for (const pod of dead) {
        const path = `agents/${world.agent}/replicas/${pod.link.replica}/gone`;
        await until(
          `${pod.name} can be stated gone`,
          async () => !(await world.api(path, { reason: 'It was killed.' })).refused,
        );
        pod.isStatedGone = true;
      }
    },
  },

  /** Lets go of the halts that ended incidents left behind. */
  'release old halts': {
    weight: 1,
    async play({ world }) {
      const { halts } = await world.api(`agents/${world.agent}`);
      const holders = new Set(
        halts.map(({ holder }) => holder).filter((id) => world.incidents.get(id)?.isOver),
      );
      if (holders.size === 0) return false;
      for (const holder of holders) await world.api(`agents/${world.agent}/resume`, { holder });
      if (holders.has(world.alarm?.id)) world.alarm = undefined;
    },
  },
};
