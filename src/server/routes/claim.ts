import { z } from 'zod';
import { type ClaimAnswer, ClaimMessage } from '../../policy/claim.ts';
import type { Caller } from '../../roles.ts';
import { checkSpeaksFor } from '../access.ts';
import type { Stores } from '../context.ts';
import { KIB, laneRoute } from '../route.ts';

export const CLAIM_BODY = z.compile(ClaimMessage);

/** Apart from the routes for people, so that the lane's thread loads no more than it needs. */
export const claimRoute = laneRoute('POST claims', {
  summary: 'Claim a write before it is sent, and say what came of earlier ones',
  notes:
    'With no `refusal` in the answer, the write may be sent. To send a message twice is to send it once. A WebSocket at `/api/v1/claims/socket` takes the same bodies, and gives their answers in order.',
  right: 'leases.hold',
  body: CLAIM_BODY,
  maxBodyBytes: 128 * KIB,
  handle: ({ services, caller, body }) => answerClaim(services, caller, body),
});

export function answerClaim(
  { claimDesk }: Stores,
  caller: Caller,
  message: ClaimMessage,
): Promise<ClaimAnswer> {
  checkSpeaksFor(caller, message.agent);
  return claimDesk.answer(message);
}
