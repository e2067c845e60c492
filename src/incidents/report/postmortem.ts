import { listReceipts, type Receipt } from '../../purges/receipt.ts';
import { MAX_RECEIPTS } from '../../purges/record.ts';
import type { StepState } from '../../store/tables.ts';
import { count, formatDuration, timestamp } from '../../wording.ts';
import { describeDisposition } from '../effect.ts';
import { describeEffects, type Effect, type Review, reviewOf } from '../effects.ts';
import { blockersOf } from '../ending.ts';
import { readIncident } from '../incident.ts';
import { valuesIn } from '../inputs.ts';
import type { Services } from '../services.ts';
import { type IncidentView, viewIncident } from '../views.ts';
import type { Block, Cell, Document, Section, Tone } from './document.ts';

const MAX_EFFECT_ROWS = 200;

const TONES: Partial<Record<StepState, Tone>> = {
  verified: 'good',
  failed: 'bad',
  unknown: 'bad',
  unverified: 'warn',
  skipped: 'warn',
};

const RECORDS = {
  found: 'found',
  absent: 'none',
  unseen: { text: 'unseen by the guard', tone: 'bad' },
  unread: '',
} satisfies Record<string, Cell>;

/** A postmortem draft. It is built from what a viewer may see, since a report is passed around. */
export async function postmortem(services: Services, id: string): Promise<Document> {
  const incident = await readIncident(services.store, id);
  const view = await viewIncident(services, { name: 'report', role: 'viewer' }, id);
  const review = await reviewOf(services, incident);
  const loose = [
    ...(await blockersOf(services, incident)).map(({ reason }) => reason),
    ...view.steps.flatMap((step) =>
      step.state === 'unverified' || step.state === 'skipped'
        ? [`The step "${step.title}" is ${step.state}, so nothing proves it.`]
        : [],
    ),
    ...review.missing,
    ...unprovenReversals(review),
    ...view.halts.map((agent) => `This incident still halts ${agent}.`),
  ];
  return {
    title: `${view.runbook} (${view.id})`,
    banner: services.project.config.drill
      ? 'This is a drill. Nothing here happened to a real customer.'
      : undefined,
    sections: [
      summary(view),
      {
        heading: 'Still open',
        blocks: [loose.length > 0 ? { kind: 'list', items: loose } : text('Nothing.')],
      },
      steps(view),
      effects(review),
      ...outOfReach(await listReceipts(services.store, MAX_RECEIPTS, incident.id)),
      timeline(view),
      {
        heading: 'Cause and lessons',
        blocks: [
          text(
            'To be written by those who took part: what made this possible, what found it, and what will change.',
          ),
        ],
      },
    ],
  };
}

function unprovenReversals({ totals: { reversed } }: Review): string[] {
  const unproven = reversed.stated + reversed.unverified;
  return unproven > 0 ? [`Nothing proves the reversal of ${count(unproven, 'write')}.`] : [];
}

function summary(view: IncidentView): Section {
  const inputs = Object.entries(view.inputs).map(
    ([name, value]) => `Input ${name}: ${valuesIn(value).join(', ') || '(empty)'}`,
  );
  const items = [
    `State: ${view.state}${view.endedAt === null ? '' : `, after ${formatDuration(view.endedAt - view.openedAt)}`}`,
    `Opened ${timestamp(view.openedAt)} by ${view.startedBy}${view.alerts > 0 ? `, with ${count(view.alerts, 'alert')}` : ''}`,
    `Window: ${timestamp(view.windowStart)} to ${view.windowEnd === null ? 'now' : timestamp(view.windowEnd)}`,
    ...view.related.map((id) => `Related incident: ${id}`),
    ...inputs,
  ];
  return { heading: 'Summary', blocks: [{ kind: 'list', items }] };
}

function steps(view: IncidentView): Section {
  const rows = view.steps.map(({ title, owner, state, endedAt, proof, proofAt }): Cell[] => {
    const tone = TONES[state];
    return [
      title,
      owner,
      tone ? { text: state, tone } : view.state === 'open' ? state : 'not done',
      endedAt === null ? '' : `+${formatDuration(endedAt - view.openedAt)}`,
      proofAt === null ? '' : timestamp(proofAt),
      proof ?? '',
    ];
  });
  return {
    heading: 'Steps',
    blocks: [{ kind: 'table', head: ['Step', 'Owner', 'State', 'Ended', 'Read', 'Proof'], rows }],
  };
}

/** Every write is counted. Only those that a reader would ask about get a row of their own. */
function effects(review: Review): Section {
  const notable = review.effects.filter(
    ({ repeats, outcome, record }) => repeats || outcome === 'unknown' || (record ?? 'found') !== 'found',
  );
  const rows = notable
    .slice(0, MAX_EFFECT_ROWS)
    .map((effect): Cell[] => [
      effect.id,
      timestamp(effect.at),
      effect.tool,
      effect.outcome === 'unknown' ? { text: 'unknown', tone: 'warn' } : effect.outcome,
      RECORDS[effect.record ?? 'unread'],
      effect.repeats ? { text: effect.repeats, tone: 'bad' } : '',
      dispositionOf(effect),
    ]);
  const blocks: Block[] = [
    text(describeEffects(review)),
    ...review.reconciled.map(({ tool, records, at }) =>
      text(`Set against ${count(records, 'record')} of ${tool} at ${timestamp(at)}.`),
    ),
  ];
  if (review.effects.length > 0)
    blocks.push({ kind: 'table', head: ['Tool', 'Disposition', 'Writes'], rows: totals(review.effects) });
  if (rows.length > 0)
    blocks.push(text("Repeated, of unknown outcome, or at odds with the service's records:"), {
      kind: 'table',
      head: ['Write', 'Time', 'Tool', 'Outcome', 'Record', 'Repeats', 'Disposition'],
      rows,
    });
  if (rows.length < review.effects.length)
    blocks.push(
      text(
        `${rows.length < notable.length ? `These are the first ${rows.length}. ` : ''}"firebreak incident effects" lists every write.`,
      ),
    );
  return { heading: 'Effects', blocks };
}

function totals(writes: readonly Effect[]): Cell[][] {
  const groups = new Map<string, { cells: string[]; size: number }>();
  for (const effect of writes) {
    const cells = [effect.tool, dispositionOf(effect)];
    const key = JSON.stringify(cells);
    groups.set(key, { cells, size: (groups.get(key)?.size ?? 0) + 1 });
  }
  return [...groups.values()].map(({ cells, size }) => [...cells, String(size)]);
}

function dispositionOf(effect: Effect): string {
  const { disposition, basis, decidedBy } = effect;
  if (!disposition) return 'none yet';
  if (disposition === 'rightful' || disposition === 'accepted') return `${disposition} (${decidedBy})`;
  return basis === 'stated' ? `${disposition} (stated by ${decidedBy})` : (describeDisposition(effect) ?? '');
}

/** What no purge can delete, which a reader must not take for gone. */
function outOfReach(receipts: readonly Receipt[]): Section[] {
  const items = [...new Set(receipts.flatMap((receipt) => (receipt.isSuperseded ? [] : receipt.outOfReach)))];
  return items.length > 0 ? [{ heading: 'Out of reach', blocks: [{ kind: 'list', items }] }] : [];
}

function timeline(view: IncidentView): Section {
  const rows = view.timeline.map(({ at, step, actor, kind, detail, note }) => [
    timestamp(at),
    actor ?? 'Firebreak',
    step ?? '',
    kind,
    [detail, note && `“${note}”`].filter(Boolean).join(' '),
  ]);
  return {
    heading: 'Timeline',
    blocks: [{ kind: 'table', head: ['Time', 'Who', 'Step', 'What', 'Detail'], rows }],
  };
}

function text(sentence: string): Block {
  return { kind: 'text', text: sentence };
}
