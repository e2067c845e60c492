// The agent on one ticket, for `firebreak explore`. Exit 0 claims that the ticket is resolved.
import { createGuard } from 'firebreak/guard';
import { supportAgent } from './agent.ts';
import { setting } from './http.ts';

const guard = createGuard({ agent: 'support-bot', file: setting('EVENTS_FILE') });
const ticket = { id: setting('RUN_ID'), customer_id: 'c-1', order_id: 'o-1' };
const isResolved = await supportAgent(guard)(ticket, { version: '1', prompt: 'Refund the order.' });
await guard.close();
process.exitCode = isResolved ? 0 : 1;
