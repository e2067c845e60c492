import { z } from 'zod';
import { ClaimMessage } from '../../policy/claim.ts';
import { checkSpeaksFor } from '../access.ts';
import { KIB, laneRoute } from '../route.ts';

/** Apart from the routes for people, so that the lane's thread loads no more than it needs. */
export const claimRoute = laneRoute('POST claims', {
  summary: 'Claim a write before it is sent, and say what came of earlier ones',
  notes:
    'With no `refusal` in the answer, the write may be sent. To send a message twice is to send it once.',
  right: 'leases.hold',
  body: z.compile(ClaimMessage),
  maxBodyBytes: 128 * KIB,
  handle({ services, caller, body }) {
    checkSpeaksFor(caller, body.agent);
    return services.claimDesk.answer(body);
  },
});
