import type { Ceiling } from '../config/governance.ts';
import { DeniedError } from '../errors.ts';
import { agentSettings } from '../halts/agents.ts';
import { agentsOf, type Incident } from '../incidents/incident.ts';
import type { Services } from '../incidents/services.ts';
import { highestSensitivity, Sensitivity } from '../policy/policy.ts';
import type { Caller, Purpose } from '../roles.ts';
import { auditAlone } from '../store/audit.ts';

export type TraceRight = 'traces.read' | 'traces.export';

const VERBS = { 'traces.read': 'read', 'traces.export': 'export' } as const;

/** The classes of trace that this caller may read or export, lowest first. */
export function clearedFor({ project }: Services, caller: Caller, right: TraceRight): Sensitivity[] {
  const ceiling: Ceiling =
    caller.role === 'agent' ? 'none' : project.config.access[caller.role][VERBS[right]];
  return ceiling === 'none' ? [] : Sensitivity.options.slice(0, Sensitivity.options.indexOf(ceiling) + 1);
}

/** Refuses a caller whose role stops short of this class. The refusal is audited first. */
export async function checkClearance(
  services: Services,
  caller: Caller,
  right: TraceRight,
  sensitivity: Sensitivity,
  purpose?: Purpose,
): Promise<void> {
  if (clearedFor(services, caller, right).includes(sensitivity)) return;
  const entry = { actor: caller.name, action: right, object: sensitivity, purpose };
  await auditAlone(services.store, { ...entry, outcome: 'denied' });
  throw new DeniedError(
    `The role ${caller.role} may not ${VERBS[right]} ${sensitivity} traces. \`access\` in firebreak.yaml sets each role's limit.`,
  );
}

/** An incident's writes and evidence cannot be shown in part, so they take the highest class that they could hold. */
export function checkIncidentClearance(
  services: Services,
  caller: Caller,
  right: TraceRight,
  incident: Incident,
): Promise<void> {
  const sources = [
    ...agentsOf(incident).map((agent) => agentSettings(services, agent)),
    ...Object.values(services.project.config.tools),
  ];
  const highest = highestSensitivity(sources.map(({ sensitivity }) => sensitivity));
  return checkClearance(services, caller, right, highest, 'incident');
}
