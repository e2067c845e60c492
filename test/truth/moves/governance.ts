// What an administrator does at the command line.
import { join } from 'node:path';
import { serialsInEvidence } from '../claims/evidence.ts';
import { distinctNow } from '../responder.ts';
import { NAMINGS, onIncident } from './incident.ts';

/** Runs a command, whose exit code is then a claim like any other. */
async function command(world, mayExit, ...args) {
  const { code, stdout, stderr } = await world.firebreak.cli(...args);
  world.commands.push({ line: args.join(' '), code, output: stderr + stdout, mayExit });
  return mayExit.includes(code) ? stdout : undefined;
}

/** Gone, partial and pending all have receipts, which the claims read. */
async function purge(world, named, ...flags) {
  const consent = { named, since: 0, until: await distinctNow(world) };
  const answer = await command(world, [0, 1, 3], 'purge', ...flags, '--yes', '--json');
  world.consents.push({ ...consent, receipt: /purge-[0-9a-f]{10}/.exec(answer)?.[0] });
}

const each = (flag, values) => values.flatMap((value) => [flag, value]);
const remoteStores = ({ agent }) => each('--store', [`${agent}-langfuse`, `${agent}-vectors`]);

export const GOVERNANCE_MOVES = {
  purge: {
    weight: 2,
    takes: [NAMINGS],
    play({ world }, naming) {
      const named = world.namings[naming];
      const selector = [...each('--subject', named.subjects), ...each('--recipient', named.recipients)];
      return purge(world, named, '--agent', world.agent, ...selector);
    },
  },

  'purge a Langfuse trace': {
    weight: 1,
    play({ world }) {
      const { trace } = world.stores.records.findLast((record) => record.trace);
      const named = { subjects: [], recipients: [], traces: [trace] };
      return purge(world, named, '--trace', trace, '--store', `${world.agent}-langfuse`);
    },
  },

  'purge everything': {
    weight: 1,
    play: ({ world }) => command(world, [2], 'purge', '--since', '3650d', ...remoteStores(world), '--yes'),
  },

  'make a case from the evidence': {
    weight: 1,
    play: onIncident(async ({ world, asked }) => {
      const kept = await serialsInEvidence(world, asked.id);
      const call = world.service.writes.findLast(({ serial }) => kept.has(serial));
      return call ? command(world, [0], 'dataset', 'add', call.trace, '--evidence', asked.id) : false;
    }),
  },

  'restore under a tighter policy': {
    weight: 1,
    isServerWide: true,
    async play({ world }) {
      const { firebreak } = world;
      const backup = join(firebreak.root, `backup-${firebreak.starts}.db`);
      await firebreak.stop();
      await command(world, [0], 'backup', backup);
      await firebreak.replaceStore();
      firebreak.tightenPolicy();
      await command(world, [0], 'restore', backup);
      await firebreak.start();
    },
  },
};
