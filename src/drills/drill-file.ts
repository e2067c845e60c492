import { z } from 'zod';
import { ScriptStep } from '../chaos/service-file.ts';
import { Duration, FormatVersion, Text } from '../config/fields.ts';
import type { Project } from '../config/project.ts';
import type { Inputs } from '../incidents/incident.ts';
import type { Runbook } from '../incidents/runbook.ts';
import { Name } from '../names.ts';
import { type DrillAgent, JobFields, Queue } from './agent-file.ts';
import { FaultEntry } from './fault-entries.ts';

export const DrillFile = z.strictObject({
  version: FormatVersion,
  name: Name,
  description: z.string().optional(),
  /** Each is a name, or a path from this file. */
  agent: z.string().min(1),
  runbook: z.string().min(1),
  /** Takes the place of the agent file's. A scenario has none of its own. */
  queue: Queue.optional(),
  outage: z
    .strictObject({
      /** A prompt version that goes live. */
      prompt: z.string().min(1).optional(),
      jobs: z.array(JobFields).max(1000).default([]),
      /** What the model does with these jobs. */
      script: z.array(ScriptStep).optional(),
      /** Text that must be in no store by the end. */
      leaks: z.array(z.string().min(4)).default([]),
    })
    .prefault({}),
  /** The labels of the alert that starts the runbook. A runbook with no trigger is started with `inputs`. */
  alert: z.record(z.string(), Text).optional(),
  inputs: z.record(Name, Text).optional(),
  faults: z.array(FaultEntry).max(100).default([]),
  real: z
    .strictObject({ connectors: z.array(Name).default([]), steps: z.array(Name).default([]) })
    .prefault({}),
  containWithin: Duration.optional(),
  /** How long the response may take when the drill plays the owners. */
  timeout: Duration.default(180_000),
});
export type DrillFile = z.infer<typeof DrillFile>;

/** A drill, with all that it names read and checked. */
export interface Drill extends Omit<DrillFile, 'agent' | 'queue' | 'runbook' | 'inputs'> {
  agent: DrillAgent;
  runbook: Runbook;
  inputs: Inputs;
  /** The project in which it is run. Its teams and runbooks are used, and the drill's folder is in its state. */
  home: Project;
}
