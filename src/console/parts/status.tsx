import type { ReactNode } from 'react';
import type { StepView } from '../../incidents/views.ts';
import type { Assessment } from '../../server/console/assessment.ts';
import type { Verdict } from '../../verdict.ts';
import type { IncidentState, StepState } from '../../store/tables.ts';
import { Icon, type IconName } from './icon.tsx';

/** A state as three signs that agree: a colour, a shape and a word. */
export interface Look {
  tone: Assessment['tone'];
  icon: IconName;
  label: string;
}

export const good = (label: string, icon: IconName = 'check'): Look => ({ tone: 'good', icon, label });
export const warn = (label: string, icon: IconName = 'warning'): Look => ({ tone: 'warn', icon, label });
export const bad = (label: string, icon: IconName = 'cross'): Look => ({ tone: 'bad', icon, label });
export const busy = (label: string, icon: IconName = 'spinner'): Look => ({ tone: 'busy', icon, label });
export const quiet = (label: string, icon: IconName = 'minus'): Look => ({ tone: 'quiet', icon, label });

/** The shapes of those of the server's words that say more than their tone does. */
const SHAPES: Record<string, IconName> = {
  Halted: 'pause',
  'Partly halted': 'pause',
  Running: 'play',
  Resumed: 'play',
  'No live replica': 'ring',
};

export function lookOf({ tone, label }: Assessment): Look {
  return { good, warn, bad, busy, quiet }[tone](label, SHAPES[label]);
}

const STEP_LOOKS: Record<StepState, Look> = {
  pending: quiet('Pending', 'ring'),
  waiting: warn('Waiting', 'clock'),
  running: busy('Running'),
  verified: good('Verified'),
  unverified: warn('Unverified', 'tilde'),
  unknown: bad('Unknown', 'question'),
  failed: bad('Failed'),
  skipped: quiet('Skipped'),
};

export function stepLook(
  { state, waitingFor }: Pick<StepView, 'state' | 'waitingFor'>,
  isOver = false,
): Look {
  if (isOver && (state === 'pending' || state === 'waiting')) return quiet('Not done');
  return waitingFor === 'approval' ? warn('Needs approval', 'clock') : STEP_LOOKS[state];
}

export const INCIDENT_LOOKS: Record<IncidentState, Look> = {
  open: bad('Open', 'dot'),
  closed: good('Closed'),
  cancelled: quiet('Cancelled'),
};

export const VERDICT_LOOKS: Record<Verdict, Look> = {
  pass: good('Pass'),
  fail: bad('Fail'),
  inconclusive: warn('Inconclusive', 'question'),
};

export function Status({ look, pill = false }: { look: Look; pill?: boolean }): ReactNode {
  return (
    <span className={`status ${look.tone} ${pill ? 'pill' : ''}`}>
      <Icon name={look.icon} />
      {look.label}
    </span>
  );
}
