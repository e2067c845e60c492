import { join } from 'node:path';
import { createGuard } from '../../src/guard/index.ts';
import { bySeq, settled } from '../../src/policy/event.ts';
import { folderWith, readJsonLines } from '../support/folder.ts';

export const CONFIG = `
agents:
  bot:
    input: { ticket: pseudonym }
    output: { days: { int: [0, 365] } }
    command: [node, agent.mjs]
    liveReadEnv: [SHOP_URL]
models: [gpt-4o]
tools:
  lookup:
    effect: read
    args: { id: pseudonym, page: { int: [0, 9] } }
    result: { days: { int: [0, 365] }, order: pseudonym, customer: { pseudonym: email } }
  refund: { effect: write, identity: [order], args: { order: pseudonym, reason: prose } }
  mail: { effect: write, identity: [to], failsWhen: ^Error, args: { to: { pseudonym: email }, body: prose } }
`;

export const JOB = { input: { ticket: 'ticket-1' }, workId: 'job-1' };

/** A guard in a new project. `recorded` closes it and gives each span's last event, in order. */
export function newGuard(options = {}, root = folderWith({ 'firebreak.yaml': CONFIG })) {
  const warnings: string[] = [];
  const guard = createGuard({
    agent: 'bot',
    project: root,
    onWarning: (text) => warnings.push(text),
    ...options,
  });
  async function recorded() {
    await guard.close();
    return eventsIn(root);
  }
  return { guard, root, warnings, recorded };
}

export function eventsIn(root: string) {
  return settled(readJsonLines(join(root, '.firebreak/events.jsonl'))).toSorted(bySeq);
}

export const never = () => new Promise<never>(() => {});
