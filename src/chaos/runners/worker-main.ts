// A worker's entry point. It loads one scenario, and runs the schedules that its parent sends.
import { InputError } from '../../errors.ts';
import { importScenario } from '../scenario-module.ts';
import { asMistake } from '../thrown.ts';
import { localRunner } from './local-runner.ts';
import type { Runner } from './runner.ts';
import type { WorkerReply, WorkerRequest } from './worker.ts';

let runner: Runner | undefined;

async function answer(question: WorkerRequest): Promise<WorkerReply> {
  const { id } = question;
  if ('schedule' in question) return { id, report: await runner?.run(question.schedule) };
  const { source, ...options } = question.load;
  const scenario = await importScenario(source.file);
  runner = await localRunner(scenario, { ...options, lanes: 1 });
  return { id, outline: runner.outline };
}

function refusal(id: number, error: unknown): WorkerReply {
  if (process.env.FIREBREAK_DEBUG) console.error(error);
  return { id, mistake: (error instanceof InputError ? error : asMistake(error, 'The scenario')).message };
}

process.on('message', (question: WorkerRequest) => {
  void answer(question)
    .catch((error: unknown) => refusal(question.id, error))
    .then((reply) => process.send?.(reply));
});
process.on('disconnect', () => process.kill(process.pid));
