import { type Decide, scripted, type ScriptStep } from '../../stubs/model.ts';
import type { ToolCall } from '../../stubs/model/conversation.ts';
import type { ScriptedCall } from '../../stubs/model/scripted.ts';
import type { Job } from '../../stubs/queue.ts';
import type { Problem } from '../config/problems.ts';
import { checkReferences, withValue, withValues } from './references.ts';

/**
 * A model that follows a script for each job. It knows the job by the id in the user's message.
 * @param scriptFor Is also told the system prompt.
 */
export function drillModel(
  jobWithId: (id: string) => Job | undefined,
  scriptFor: (job: Job, system: string) => readonly ScriptStep[],
): Decide {
  return (conversation) => {
    const job = jobWithId(/job-\d+/.exec(conversation.user)?.[0] ?? '');
    if (!job) return { say: 'The message holds the id of no job.' };
    const results = Object.fromEntries(conversation.results.map(({ tool, value }) => [tool, value]));
    const withArgs = (made: ToolCall): ToolCall => ({
      ...made,
      args: withValues(made.args, { job, results }),
    });
    const filled = (made: ScriptedCall): ScriptedCall => ({
      ...made,
      ...withArgs(made),
      check: made.check && withArgs(made.check),
    });
    const script = scriptFor(job, conversation.system).map((step) => {
      if ('say' in step) return { say: String(withValue(step.say, { job, results })) };
      return 'together' in step ? { together: step.together.map(filled) } : filled(step);
    });
    return scripted(script)(conversation);
  };
}

/** A script may refer to the fields of its jobs, and to the results of its own calls. */
export function checkScript(script: readonly ScriptStep[], at: PropertyKey[], jobs: object[]): Problem[] {
  const calls = script.flatMap((step) => ('say' in step ? [] : 'together' in step ? step.together : [step]));
  const fields = ['id', ...jobs.flatMap((job) => Object.keys(job))];
  const known = [...fields.map((field) => `job.${field}`), ...calls.map(({ call }) => `results.${call}`)];
  return checkReferences(script, at, [...new Set(known)]);
}
