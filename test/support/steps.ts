import { sendNotice } from '../../src/incidents/notices.ts';
import { applyStep } from '../../src/incidents/steps/apply.ts';
import { escalateIfDue } from '../../src/incidents/steps/escalation.ts';
import { planStep } from '../../src/incidents/steps/plan.ts';
import { readOutline } from '../../src/incidents/steps/position.ts';
import { StepRecord } from '../../src/incidents/steps/step-record.ts';
import { verifyStep } from '../../src/incidents/steps/verify.ts';

const signal = new AbortController().signal;
const STAGES = {
  plan: (record) => planStep(record, true),
  apply: (record) => applyStep(record, { signal }),
  verify: (record) => verifyStep(record),
};

/** Takes a step to its next wait, for a test that must choose the moment. Its workflow calls the same stages. */
export async function advanceStep(services, incident: string, step: string) {
  await escalateIfDue(services, { incident_id: incident, id: step });
  const { steps } = await readOutline(services, incident);
  let { next, awaits } = steps.find(({ id }) => id === step);
  while (awaits.length === 0 && next in STAGES) {
    const position = await STAGES[next](await StepRecord.read(services, { incident, step }));
    if (position !== 'try-again') ({ next } = position);
  }
}

export async function sendNotices(services, incident: string) {
  for (const id of (await readOutline(services, incident)).notices) await sendNotice(services, id);
}
