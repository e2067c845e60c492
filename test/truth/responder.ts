// The person on call, who does what an incident asks and never says what is not so.
import { setTimeout as sleep } from 'node:timers/promises';
import { Contradiction } from './claims/but.ts';
import { PATIENCE_MS, patiently, pauseAfter } from './patience.ts';
import { EDGE_MS, isWithin } from './window.ts';
import { payoutsOf } from './world/payouts.ts';

const needsPerson = ({ state }) => ['waiting', 'failed', 'unknown'].includes(state);

export const asksToReconcile = (sentence: string) => sentence.endsWith('Reconcile again.');

/** What was asked of the newest incident that is still open. */
export function currentIncident(world) {
  return [...world.incidents.values()].findLast(({ isOver }) => !isOver);
}

/** People type customers' ids wherever there is room. */
export function wordsAbout({ named }) {
  return `Checked for ${[...named.subjects, ...named.recipients].join(' and ')}.`;
}

/** The server's time now, clear of the last thing that the world did. */
export async function distinctNow(world) {
  await sleep(2 * EDGE_MS);
  return world.firebreak.now();
}

/** Waits until an incident can go no further by itself, and gives it. */
export async function atRest(world, id) {
  const isHeldUp = (step) =>
    step.id === 'wipe'
      ? world.wipeOf(id).isHeld
      : step.id !== 'halt' && world.running.some(({ link }) => link.state === 'lagging');
  let turns = 0;
  // A step that waits for a lagging link is given a few turns in which to give up too soon.
  const isBusy = (step) =>
    step.state === 'running'
      ? !(isHeldUp(step) && ++turns > 4)
      : step.state === 'pending' && step.awaits.length === 0;
  let busy = [];
  for await (const _ of patiently()) {
    const incident = await world.api(`incidents/${id}`);
    busy = incident.steps.filter(isBusy);
    if (incident.state !== 'open' || busy.length === 0) return incident;
  }
  const says = busy.map((step) => `${step.id} of ${id} is still ${step.state}`).join(', and ');
  throw new Contradiction('steps', { says, but: 'nothing holds it up' });
}

/** Answers the steps that hold up `target`, or all steps, until none is left that this person can answer. */
export async function workThrough(world, asked, target?: string) {
  const answered = new Map();
  for (;;) {
    const incident = await atRest(world, asked.id);
    const open = (target ? pathTo(incident, target) : incident.steps).filter(needsPerson);
    if (open.length === 0) return;
    for (const step of open) {
      const waitedMs = performance.now() - (answered.get(step.id) ?? performance.now());
      if (waitedMs > PATIENCE_MS) {
        const says = `${step.id} of ${asked.id} is ${step.state}: ${step.proof}`;
        throw new Contradiction('steps', { says, but: 'all that it asks has been done' });
      }
      if (answered.has(step.id)) await pauseAfter(waitedMs);
      else answered.set(step.id, performance.now());
      await answer(world, asked, incident, step);
    }
  }
}

/** Gives `false` if the evidence asks for no retry. */
export async function retryEvidence(world, asked) {
  const step = (await atRest(world, asked.id)).steps.find(({ id }) => id === 'evidence');
  return step?.state === 'unverified' && decide(world, asked, step, 'retry');
}

/** A take waits only so long for a pod, so where the evidence can be whole it is retried until it is. */
export async function completeEvidence(world, asked) {
  for await (const _ of patiently())
    if (!(await retryEvidence(world, asked)) || !world.isVisible || !world.isUnerased) return;
}

/** Accepts each store that is short of gone, as its receipt asks. */
export async function acceptReceipts(world, asked) {
  for (const { id, stores } of (await world.api(`incidents/${asked.id}/receipts`)).receipts) {
    for (const { name } of stores.filter(({ needsAcceptance }) => needsAcceptance))
      await world.api(`purges/${id}/stores/${name}/accept`, { reason: wordsAbout(asked) });
  }
}

export function dispose(world, asked) {
  const disposal = { all: true, disposition: 'accepted', reason: wordsAbout(asked) };
  return world.api(`incidents/${asked.id}/dispositions`, disposal);
}

/** Gives Firebreak an export of the payouts: all of them, or a first page that lacks the last. */
export async function reconcile(world, asked, records = 'whole') {
  const savedAt = await distinctNow(world);
  const all = payoutsOf(world).map(({ id, order, endedAt }) => ({ id, order_id: order, created: endedAt }));
  const page = records === 'whole' ? { data: all } : { data: all.slice(0, -1), has_more: true };
  const request = { tool: 'payout', file: JSON.stringify(page), savedAt };
  const { complete, refused } = await world.api(`incidents/${asked.id}/reconciliations`, request);
  if (records !== 'whole' && complete)
    throw new Contradiction('payouts', { says: 'it read all the records', but: 'they were cut short' });
  return !refused;
}

function decide(world, asked, step, verb) {
  const decision = { reason: wordsAbout(asked), plan: step.plan?.digest };
  return world.api(`incidents/${asked.id}/steps/${step.id}/${verb}`, decision);
}

/** Gives Firebreak's refusal, if it refuses. */
export async function tryToClose(world, asked) {
  asked.closedAt = await distinctNow(world);
  return (await world.api(`incidents/${asked.id}/close`, { reason: wordsAbout(asked) })).refused;
}

async function answer(world, asked, incident, step) {
  if (step.id === 'review') {
    const { effects, missing } = await world.api(`incidents/${asked.id}/effects`);
    if (missing.some(asksToReconcile)) await reconcile(world, asked);
    // Where nothing can be missing, the review must see that for itself.
    const mayBeBlind = !world.isVisible || world.consents.length > 0 || !hasWritesIn(world, incident);
    if (effects.some(({ disposition }) => !disposition)) await dispose(world, asked);
    else if (mayBeBlind && step.takes.includes('done')) await decide(world, asked, step, 'done');
  } else if (step.waitingFor === 'approval' && step.id !== 'restore') {
    await approve(world, asked, incident, step);
  } else {
    // The prompt is innocent unless it was just shipped, and work by hand has no proof to hold to the world.
    await decide(
      world,
      asked,
      step,
      ['halt', 'evidence', 'purge', 'resume'].includes(step.id) ? 'retry' : 'skip',
    );
  }
}

async function approve(world, asked, { id, windowStart, windowEnd }, step) {
  const askedAt = await distinctNow(world);
  if ((await decide(world, asked, step, 'approve')).refused) return;
  if (step.id === 'purge') {
    const end = Math.min(windowEnd ?? askedAt, askedAt);
    world.consents.push({ incident: id, named: asked.named, since: windowStart, until: end, askedAt });
  } else if (step.id === 'resume') {
    asked.isResumed = true;
    if (world.alarm?.id === id) world.alarm = undefined;
  }
}

function hasWritesIn(world, { windowStart, windowEnd }) {
  return world.service.writes.some((call) => isWithin(call, windowStart, windowEnd));
}

function pathTo({ steps }, target) {
  const ids = new Set([target]);
  for (const id of ids) for (const need of steps.find((step) => step.id === id).needs) ids.add(need);
  return steps.filter(({ id }) => ids.has(id));
}
