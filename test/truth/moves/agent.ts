// What the agent and its developers do.
import { randomBytes } from 'node:crypto';
import { until } from '../patience.ts';
import { PAYMENTS } from '../world/service.ts';
import { FORMS } from '../world/stores.ts';

export const PLACES = ['a', 'b'];
const FLOOD_EVENTS = 101_000;
const RUN_EVENTS = 200;
const CUSTOMERS = ['first', 'first', 'second'];

/** The acts that put a customer's id in a trace: as a pseudonym, or as it is. */
const TRACED = { mail: (subject) => ({ to: subject }), lookup: (subject) => ({ account: subject }) };

export function runningPod(world, place) {
  return world.places[place].state === 'running' ? world.places[place] : undefined;
}

export const AGENT_MOVES = {
  pay: {
    weight: 10,
    takes: [PLACES, PAYMENTS, ['sent', 'sent', 'lost', 'lost', 'held']],
    async play({ world }, place, act, reply = 'sent') {
      const pod = runningPod(world, place);
      if (!pod) return false;
      const { service } = world;
      const before = service.calls.length;
      let isOver = false;
      service.nextReply = reply;
      const job = world.ask(pod, [act]).then(() => (isOver = true));
      // A write whose reply is held stays in flight through the moves that follow.
      await (reply === 'held'
        ? until('the write arrives', () => isOver || service.calls.length > before)
        : job);
      service.nextReply = 'sent';
    },
  },

  redeliver: {
    weight: 5,
    takes: [PLACES],
    async play({ world }, place) {
      const pod = runningPod(world, place);
      const last = world.service.writes.findLast(({ act }) => PAYMENTS.includes(act));
      if (!pod || !last) return false;
      await world.ask(pod, [last.act], { order: last.order });
    },
  },

  leak: {
    weight: 12,
    takes: [Object.keys(FORMS), CUSTOMERS],
    play: ({ world }, form, customer = 'first') => world.stores.write(form, world.customers[customer]),
  },

  'leak into a trace': {
    weight: 5,
    takes: [PLACES, Object.keys(TRACED), CUSTOMERS],
    async play({ world }, place, act, customer = 'first') {
      const pod = runningPod(world, place);
      if (!pod) return false;
      const { subject } = world.customers[customer];
      for (const call of await world.ask(pod, [act], { args: TRACED[act](subject) })) {
        world.stores.records.push({
          id: `#${call.serial}`,
          form: `trace of a ${act}`,
          store: 'firebreak',
          subject,
          call,
          beganAt: call.beganAt,
          endedAt: call.endedAt,
          isOpaque: pod.kind === 'foreign-key',
          isThere: ({ events }) => events.some(({ args }) => args.serial === call.serial),
        });
      }
    },
  },

  /** More reads than one take of evidence copies. They are copies of one real run, as making each would take minutes. */
  flood: {
    isServerWide: true,
    async play({ world }) {
      const calls = await world.ask(world.places.a, Array(RUN_EVENTS - 1).fill('lookup'));
      let run;
      await until('the run is stored', async () => {
        run = (await world.storedEvents()).filter(({ trace_id }) => trace_id === calls[0].trace);
        return run.length === RUN_EVENTS && run.every(({ unfinished }) => !unfinished);
      });
      world.isFlooded = true;
      for (let sent = 0; sent < FLOOD_EVENTS; sent += RUN_EVENTS) {
        const trace_id = randomBytes(16).toString('hex');
        const events = run.map((event) => ({ ...event, trace_id }));
        await world.api('events', { agent: world.agent, events }, world.agent);
      }
    },
  },

  'ship a prompt': { weight: 4, play: ({ world }) => world.prompt.ship() },
};
