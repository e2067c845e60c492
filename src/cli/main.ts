#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { errorCode, InputError, NoAnswerError } from '../errors.ts';
import { registerAccess } from './access/register.ts';
import { registerAgents } from './agents/register.ts';
import { registerCheck } from './check/register.ts';
import { registerDatasets } from './datasets/register.ts';
import { registerDrill } from './drill/register.ts';
import { registerExplore } from './explore/register.ts';
import { registerGovernance } from './governance/register.ts';
import { registerIncidents } from './incidents/register.ts';
import { registerInit } from './init/register.ts';
import { EXIT, tell } from './output.ts';
import { registerServe } from './serve/register.ts';
import { registerTraces } from './traces/register.ts';

const manifest: { version: string; description: string } = createRequire(import.meta.url)(
  'firebreak/package.json',
);

const program = new Command('firebreak')
  .description(manifest.description)
  .version(manifest.version)
  .exitOverride();
for (const register of [
  registerInit,
  registerCheck,
  registerServe,
  registerAgents,
  registerIncidents,
  registerDrill,
  registerExplore,
  registerTraces,
  registerDatasets,
  registerGovernance,
  registerAccess,
]) {
  register(program);
}

// A reader such as `head` may leave early.
process.stdout.on('error', (error) => {
  if (errorCode(error) !== 'EPIPE') throw error;
});

try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = report(error);
}

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.pass : EXIT.badInput;
  const isOurs = error instanceof InputError || error instanceof NoAnswerError;
  // A foreign error's message may quote data, so it is shown only on request.
  const kind = errorCode(error) ?? (error instanceof Error ? error.name : 'unknown');
  const message = isOurs
    ? error.message
    : `Firebreak failed unexpectedly (${kind}). Set FIREBREAK_DEBUG=1 to see where.`;
  tell(message);
  if (process.env.FIREBREAK_DEBUG) console.error(error);
  if (process.argv.includes('--json')) process.stdout.write(`${JSON.stringify({ error: message })}\n`);
  return error instanceof InputError ? EXIT.badInput : EXIT.inconclusive;
}
