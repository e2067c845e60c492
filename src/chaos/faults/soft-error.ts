import { SOFT_ERROR } from '../../../stubs/service.ts';
import { atAnyCall, type Fault } from './fault.ts';

/** A failure that only the body tells of, as at Slack, in GraphQL and in MCP. */
export const softError: Fault = {
  variantsAt: atAnyCall,
  inject: (context) => ({ kind: 'reply', reply: context.softError() }),
  story: 'answered 200 with an error',
  choice: SOFT_ERROR,
};
