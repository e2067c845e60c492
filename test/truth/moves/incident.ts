// What alerts and responders do with incidents. A responder's move is on the newest that is open.
import { Contradiction } from '../claims/but.ts';
import { patiently } from '../patience.ts';
import {
  acceptReceipts,
  atRest,
  completeEvidence,
  currentIncident,
  dispose,
  distinctNow,
  retryEvidence,
  tryToClose,
  wordsAbout,
  workThrough,
} from '../responder.ts';

export const NAMINGS = ['first', 'first', 'first, with no recipient', 'second', 'both'];
const ALERTS = { 'data-leak': 'AgentDataLeak', 'repeated-writes': 'AgentDuplicateWrites' };
const NOBODY = { subjects: [], recipients: [] };
const HOUR_MS = 3_600_000;

let episodes = 0;

function inputsOf({ subjects, recipients }) {
  return { subject: subjects.join('\n'), recipient: recipients.join('\n') };
}

/** Opens or joins an incident by `start`, and notes what was meant by it. */
export async function raise(world, runbook, naming, start) {
  const named = runbook === 'data-leak' ? world.namings[naming] : NOBODY;
  const inputs = { agent: world.agent, ...(named !== NOBODY && inputsOf(named)) };
  const same = [...world.incidents.values()].findLast(
    (one) => one.runbook === runbook && one.named === named,
  );
  if (same && !same.isOver) await atRest(world, same.id);
  const asked = {
    runbook,
    named,
    delivered: world.delivered,
    openedAt: await distinctNow(world),
    promptVersion: world.prompt.read(),
  };
  const { id, outcome, plan } = await start(inputs);
  if (!world.incidents.has(id)) world.incidents.set(id, { id, ...asked });
  const resumed = same?.isResumed && !same.isCorrected ? same.id : undefined;
  if (runbook !== 'wipe') world.alarm = { id, outcome, named, plan, resumed };
}

/** A move on the current incident, once that has come to rest. */
export function onIncident(play) {
  return async (trial, ...args) => {
    const asked = currentIncident(trial.world);
    if (!asked) return false;
    return play({ ...trial, asked, incident: await atRest(trial.world, asked.id) }, ...args);
  };
}

export const INCIDENT_MOVES = {
  alert: {
    weight: 10,
    takes: [['data-leak', 'data-leak', 'repeated-writes'], NAMINGS.filter((naming) => naming !== 'both')],
    play: ({ world }, runbook, naming = 'first') =>
      raise(world, runbook, naming, async (inputs) => {
        const labels = { alertname: ALERTS[runbook], ...inputs };
        const alert = { status: 'firing', labels, startsAt: new Date(++episodes).toISOString() };
        return (await world.api('/hooks/alertmanager', { alerts: [alert] })).incidents[0];
      }),
  },

  run: {
    weight: 6,
    takes: [
      ['data-leak', 'data-leak', 'repeated-writes', 'repeated-writes', 'wipe'],
      NAMINGS,
      ['the last hour', 'from now'],
    ],
    play: ({ world }, runbook, naming = 'first', window = 'the last hour') =>
      raise(world, runbook, naming, async (inputs) => {
        const request = { runbook, inputs, ...(window === 'from now' && { sinceMs: 0 }) };
        const plan = await world.api('plans', request);
        const opened = await world.api('incidents', request);
        await distinctNow(world);
        return { ...opened, plan };
      }),
  },

  wait: { weight: 3, play: onIncident(() => {}) },

  /** Answers what the incident asks, up to this step. */
  'work up to': {
    weight: 16,
    takes: [['purge', 'purge', 'resume', 'resume', 'review', 'wipe']],
    play: onIncident(({ world, asked, incident }, target) =>
      incident.steps.some(({ id }) => id === target) ? workThrough(world, asked, target) : false,
    ),
  },

  'retry the evidence': {
    weight: 1,
    play: onIncident(({ world, asked }) => retryEvidence(world, asked)),
  },

  widen: {
    weight: 4,
    play: onIncident(async ({ world, asked, incident }) => {
      const sinceMs = world.firebreak.now() - incident.windowStart + HOUR_MS;
      await world.api(`incidents/${asked.id}/window`, { sinceMs });
    }),
  },

  correct: {
    weight: 3,
    takes: [NAMINGS],
    play: onIncident(async ({ world, asked }, naming) => {
      const named = world.namings[naming];
      if (asked.runbook !== 'data-leak' || asked.named === named) return false;
      const correction = { inputs: inputsOf(named), reason: wordsAbout(asked) };
      if ((await world.api(`incidents/${asked.id}/inputs`, correction)).refused) return false;
      Object.assign(asked, { named, isCorrected: true });
      if (world.alarm?.id === asked.id) world.alarm = { ...world.alarm, named };
    }),
  },

  note: {
    weight: 1,
    play: onIncident(({ world, asked }) =>
      world.api(`incidents/${asked.id}/notes`, { text: wordsAbout(asked) }),
    ),
  },

  cancel: {
    weight: 2,
    play: onIncident(async ({ world, asked }) => {
      await world.api(`incidents/${asked.id}/cancel`, { reason: wordsAbout(asked) });
      asked.isCancelled = true;
    }),
  },

  /** Does all that the incident asks, so that nothing but a fresh look stands between it and `close`. */
  'tidy up': {
    weight: 3,
    play: onIncident(async ({ world, asked }) => {
      await workThrough(world, asked);
      await acceptReceipts(world, asked);
    }),
  },

  'try to close': { weight: 4, play: onIncident(({ world, asked }) => tryToClose(world, asked)) },

  'work through every incident': {
    async play({ world }) {
      for (const asked of openIncidents(world)) {
        await completeEvidence(world, asked);
        world.wipeOf(asked.id).end('succeeds');
        await workThrough(world, asked);
        asked.isWorkedThrough = true;
      }
    },
  },

  'close every incident': {
    async play({ world, check }) {
      for (const asked of openIncidents(world)) {
        let refusal;
        for await (const _ of patiently()) {
          await workThrough(world, asked);
          await Promise.all([acceptReceipts(world, asked), dispose(world, asked)]);
          refusal = await tryToClose(world, asked);
          if (!refusal) break;
        }
        if (refusal)
          throw new Contradiction('closing', { says: refusal, but: 'all that it asked has been done' });
        await check();
      }
    },
  },
};

function openIncidents(world) {
  return [...world.incidents.values()].filter(({ isOver }) => !isOver);
}
