import { formatDuration } from '../../config/fields.ts';
import { count } from '../../policy/plural.ts';
import type { StepState } from '../../store/tables.ts';
import { describeEffects, listEffects, type Review } from '../effects.ts';
import { blockersOf } from '../ending.ts';
import { readIncident } from '../incident.ts';
import type { Services } from '../services.ts';
import { type IncidentView, viewIncident } from '../views.ts';
import type { Block, Cell, Document, Section, Tone } from './document.ts';

const MAX_EFFECT_ROWS = 200;

const TONES: Partial<Record<StepState, Tone>> = {
  verified: 'good',
  failed: 'bad',
  unknown: 'bad',
  unverified: 'doubt',
  skipped: 'doubt',
};

/** A postmortem draft. It is built from what a viewer may see, since a report is passed around. */
export async function postmortem(services: Services, id: string): Promise<Document> {
  const incident = await readIncident(services.store, id);
  const view = await viewIncident(services, { name: 'report', role: 'viewer' }, id);
  const review = await listEffects(services.store, incident, view.agents);
  const loose = [
    ...(await blockersOf(services.store, incident)),
    ...view.steps.flatMap((step) =>
      step.state === 'unverified' || step.state === 'skipped'
        ? [`The step ${step.id} is ${step.state}, so nothing proves it.`]
        : [],
    ),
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

function summary(view: IncidentView): Section {
  const inputs = Object.entries(view.inputs).map(([name, value]) => `Input ${name}: ${value || '(empty)'}`);
  const items = [
    `State: ${view.state}${view.endedAt === null ? '' : `, after ${formatDuration(view.endedAt - view.openedAt)}`}`,
    `Opened ${time(view.openedAt)} by ${view.startedBy}${view.alerts > 0 ? `, with ${count(view.alerts, 'alert')}` : ''}`,
    `Window: ${time(view.windowStart)} to ${view.windowEnd === null ? 'now' : time(view.windowEnd)}`,
    ...inputs,
  ];
  return { heading: 'Summary', blocks: [{ kind: 'list', items }] };
}

function steps(view: IncidentView): Section {
  const rows = view.steps.map(({ id, owner, state, endedAt, proof }): Cell[] => {
    const tone = TONES[state];
    return [
      id,
      owner,
      tone ? { text: state, tone } : state,
      endedAt === null ? '' : `+${formatDuration(endedAt - view.openedAt)}`,
      proof ?? '',
    ];
  });
  return {
    heading: 'Steps',
    blocks: [{ kind: 'table', head: ['Step', 'Owner', 'State', 'Ended', 'Proof'], rows }],
  };
}

function effects(review: Review): Section {
  const rows = review.effects
    .slice(0, MAX_EFFECT_ROWS)
    .map((effect): Cell[] => [
      effect.id,
      time(effect.at),
      effect.tool,
      effect.outcome === 'unknown' ? { text: 'unknown', tone: 'doubt' } : effect.outcome,
      effect.repeats ? { text: effect.repeats, tone: 'bad' } : '',
      effect.disposition ? `${effect.disposition} (${effect.decidedBy})` : 'none yet',
    ]);
  const blocks: Block[] = [text(describeEffects(review))];
  if (rows.length > 0)
    blocks.push({
      kind: 'table',
      head: ['Write', 'Time', 'Tool', 'Outcome', 'Repeats', 'Disposition'],
      rows,
    });
  if (rows.length < review.effects.length)
    blocks.push(text(`These are the first ${rows.length}. "firebreak incident effects" lists them all.`));
  return { heading: 'Effects', blocks };
}

function timeline(view: IncidentView): Section {
  const rows = view.timeline.map(({ at, step, actor, kind, detail, note }) => [
    time(at),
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

function time(ms: number): string {
  return `${new Date(ms).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
}
