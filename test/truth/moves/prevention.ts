// Writes that `once` and `limit` guard, and the person who settles their claims.
import { until } from '../patience.ts';
import { PAGE_LIMIT } from '../world/project.ts';
import { AGENT_MOVES, PLACES, runningPod } from './agent.ts';
import { raise } from './incident.ts';

export const PREVENTION_MOVES = {
  notify: {
    weight: 4,
    takes: [PLACES, ['sent', 'lost', 'held']],
    play: (trial, place, reply = 'sent') => AGENT_MOVES.pay.play(trial, place, 'notify', reply),
  },

  'notify again': {
    weight: 3,
    takes: [PLACES],
    async play({ world }, place) {
      const [pod, last] = [
        runningPod(world, place),
        world.service.writes.findLast(({ act }) => act === 'notify'),
      ];
      if (!pod || !last) return false;
      await world.ask(pod, ['notify'], { order: last.order });
    },
  },

  'race to notify': {
    weight: 2,
    async play({ world }) {
      if (!world.isConnected) return false;
      const order = world.newOrder();
      await Promise.all(world.running.map((pod) => world.ask(pod, ['notify'], { order })));
    },
  },

  /** The responder looks each listed write up at the service, and says what is so. */
  'settle the claims': {
    weight: 2,
    async play({ world }) {
      const known = (await world.api(`claims?agent=${world.agent}`)).unsettled.filter(({ args }) => args);
      if (known.length === 0) return false;
      for (const { id, args } of known) {
        const call = world.service.writes.find(({ serial }) => serial === args.serial);
        const { refused } = await world.api(`claims/${id}/settle`, {
          finding: call ? 'happened' : 'not-happened',
        });
        if (call && !refused) call.isSettled = true;
      }
    },
  },

  /** Both pods page until the limit trips. */
  'run away': {
    weight: 1,
    async play({ world }) {
      const { halts } = await world.api(`agents/${world.agent}`);
      if (!world.isControllable || halts.length > 0 || world.incidents.size > 0) return false;
      await raise(world, 'runaway-agent', undefined, async () => {
        const jobs = world.running.flatMap((pod) =>
          Array.from({ length: PAGE_LIMIT }, () => world.ask(pod, ['page'])),
        );
        await Promise.all(jobs);
        let holders = [];
        await until("the limit's incident has taken its halt over", async () => {
          holders = (await world.api(`agents/${world.agent}`)).halts.map(({ holder }) => holder);
          return holders.length === 1 && holders[0].startsWith('inc-');
        });
        return { id: holders[0], outcome: 'opened' };
      });
    },
  },
};
