import type { Project } from '../config/project.ts';
import type { Services } from '../incidents/services.ts';
import { Plugins } from '../plugin/registry.ts';
import { addRegression } from './actions/add-regression.ts';
import { command } from './actions/command.ts';
import { haltTools } from './actions/halt-tools.ts';
import { http } from './actions/http.ts';
import { manual } from './actions/manual.ts';
import { preserveEvidence } from './actions/preserve-evidence.ts';
import { purgeData } from './actions/purge-data.ts';
import { reconcileEffects } from './actions/reconcile-effects.ts';
import { restorePrompt } from './actions/restore-prompt.ts';
import { resumeTools } from './actions/resume-tools.ts';
import { reverseEffects } from './actions/reverse-effects.ts';
import { reviewEffects } from './actions/review-effects.ts';
import { rotateCredentials } from './actions/rotate-credentials.ts';
import { CONNECTORS } from './connectors/index.ts';

/**
 * A registry of all that Firebreak ships. Its `load` adds the project's own plug-ins.
 * @param services Asked for only when a step runs. Reading and checking files needs none.
 */
export function shippedPlugins(project: Project, services: () => Services = noServices): Plugins {
  return new Plugins(project, [
    haltTools(services),
    preserveEvidence(services),
    rotateCredentials(services),
    restorePrompt(services),
    purgeData(services),
    reconcileEffects(services),
    reverseEffects(services),
    reviewEffects(services),
    addRegression(services),
    resumeTools(services),
    command,
    http,
    manual(services),
    ...CONNECTORS,
  ]);
}

function noServices(): never {
  throw new Error('This registry is for reading files, and cannot run a step.');
}
