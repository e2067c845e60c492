import { claimsSuccess } from '../history.ts';
import { type BlockedHost, blockedProblem } from '../network/blocked.ts';
import type { PodEnding } from '../pod.ts';
import { howItFails } from '../search/inconclusive.ts';
import { namesDatabase } from './variables.ts';

export const NO_WRITING_TOOL =
  "No tool wrote to a service when it was called with made-up arguments and read-only files. Give the job's `args` real values, and the server its settings with --env NAME=VALUE.";

interface LastRun {
  ending: PodEnding;
  calls: string[];
  writes: string[];
  blocked: BlockedHost[];
  isService: boolean;
  /** Those that the command's script reads. */
  variables: string[];
}

/** Why a search of the draft would be inconclusive, and what to do about it. */
export function problemWith({
  ending,
  calls,
  writes,
  blocked,
  isService,
  variables,
}: LastRun): string | undefined {
  const unreached = blockedProblem(blocked);
  if (unreached !== undefined || (claimsSuccess({ ending }) && writes.length > 0)) return unreached;
  const giveWork = isService
    ? "Say how it gets its work: --request 'POST /hook' --body '{…}'."
    : 'Give it what it needs, in its arguments or with --env NAME=VALUE.';
  const enrich = `Its last call was ${calls.at(-1)}, and it may need more in a reply: give --openapi or --har, or edit \`reply\`.`;
  const database = variables.find(namesDatabase);
  return [
    claimsSuccess({ ending })
      ? 'The command wrote to no service, so there is nothing to judge.'
      : `With no fault, the command ${howItEnds(ending)}.`,
    calls.length > 0 ? enrich : `It called nothing. ${giveWork}`,
    ...(database
      ? [`It reads ${database}: a service with \`forward\` lets it reach your test database.`]
      : []),
    '--show-output shows what it prints.',
  ].join(' ');
}

function howItEnds(ending: PodEnding): string {
  if (ending.kind === 'stalled') return ending.how;
  return ending.kind === 'timed-out'
    ? 'neither ends, opens a port nor speaks MCP within --timeout'
    : howItFails(ending);
}
