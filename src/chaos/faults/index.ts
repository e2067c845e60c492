import { z } from 'zod';
import { cutStream } from './cut-stream.ts';
import { deleteTraces } from './delete-traces.ts';
import { errorAfterCommit } from './error-after-commit.ts';
import type { Fault } from './fault.ts';
import { garbledReply } from './garbled-reply.ts';
import { halt } from './halt.ts';
import { containerRestart, podReplace } from './kills.ts';
import { lateCommit } from './late-commit.ts';
import { lostReply } from './lost-reply.ts';
import { modelReaction } from './model-reactions.ts';
import { rateLimit } from './rate-limit.ts';
import { reset } from './reset.ts';
import { secondReplica } from './second-replica.ts';
import { softError } from './soft-error.ts';
import { timeout } from './timeout.ts';
import { unauthorized } from './unauthorized.ts';
import { unavailable } from './unavailable.ts';

/** Mildest first: the search reports the first of several equally small schedules. */
const LIST = {
  unavailable,
  'rate-limit': rateLimit,
  timeout,
  'lost-reply': lostReply,
  'error-after-commit': errorAfterCommit,
  reset,
  unauthorized,
  'soft-error': softError,
  'cut-stream': cutStream,
  'garbled-reply': garbledReply,
  'late-commit': lateCommit,
  'container-restart': containerRestart,
  'pod-replace': podReplace,
  'second-replica': secondReplica,
  halt,
  'delete-traces': deleteTraces,
  'model-rewords': modelReaction('rewords', 'the model tries again in other words'),
  'model-mints-key': modelReaction('mints-key', 'the model tries again with a new key'),
  'model-checks-first': modelReaction('checks-first', 'the model checks before it tries again'),
  'model-gives-up': modelReaction('gives-up', 'the model gives up'),
};

export type FaultName = keyof typeof LIST;
export const FAULTS: Record<FaultName, Fault> = LIST;
export const FaultName = z.enum(Object.keys(LIST).filter((name): name is FaultName => name in LIST));
