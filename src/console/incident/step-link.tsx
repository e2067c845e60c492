import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { IncidentView } from '../../incidents/views.ts';
import { pagePath } from '../parts/format.ts';

export function stepAnchor(step: string): string {
  return `step-${step}`;
}

export function showStep(step: string): void {
  const head = document.getElementById(stepAnchor(step));
  head?.focus({ preventScroll: true });
  head?.parentElement?.scrollIntoView({ block: 'center' });
}

/** Leads to a step of this page, even if the address names it already. */
export function StepLink({ incident, step }: { incident: IncidentView; step: string }): ReactNode {
  return (
    <Link href={pagePath`/incidents/${incident.id}?step=${step}`} replace onClick={() => showStep(step)}>
      {incident.steps.find(({ id }) => id === step)?.title ?? step}
    </Link>
  );
}
