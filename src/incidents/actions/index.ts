import type { ActionName } from '../runbook.ts';
import type { Action } from './action.ts';
import { addRegression } from './add-regression.ts';
import { command } from './command.ts';
import { haltTools } from './halt-tools.ts';
import { http } from './http.ts';
import { manual } from './manual.ts';
import { preserveEvidence } from './preserve-evidence.ts';
import { purgeData } from './purge-data.ts';
import { restorePrompt } from './restore-prompt.ts';
import { resumeTools } from './resume-tools.ts';
import { reviewEffects } from './review-effects.ts';
import { rotateCredentials } from './rotate-credentials.ts';

export const ACTIONS: Record<ActionName, Action> = {
  'halt-tools': haltTools,
  'preserve-evidence': preserveEvidence,
  'rotate-credentials': rotateCredentials,
  'restore-prompt': restorePrompt,
  'purge-data': purgeData,
  'review-effects': reviewEffects,
  'add-regression': addRegression,
  'resume-tools': resumeTools,
  command,
  http,
  manual,
};
