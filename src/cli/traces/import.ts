import { parseOrThrow } from '../../config/problems.ts';
import { loadKeyring } from '../../config/pseudonym-keys.ts';
import { EventBuilder } from '../../policy/event-builder.ts';
import { Name } from '../../policy/names.ts';
import { count } from '../../policy/plural.ts';
import { importFiles } from '../../traces/import.ts';
import { withApi } from '../door.ts';
import { type JsonFlag, print, tell } from '../output.ts';
import { reportBadLines } from './bad-lines.ts';

export async function importTraces(files: string[], flags: JsonFlag & { agent?: string }): Promise<void> {
  const agent = parseOrThrow(Name.optional(), flags.agent, '--agent');
  const result = await withApi((api, project) => {
    const keyring = loadKeyring(project, { generate: !process.env.FIREBREAK_URL });
    if (keyring.isEmpty)
      tell("There is no pseudonym key, so pseudonyms are dropped. Set `pseudonymKeys` to the server's.");
    const builder = new EventBuilder(project.config, keyring, agent);
    return importFiles(files, builder, (events) => api.post('events', { agent, source: 'import', events }));
  });

  const { traces, toolCalls, failedCalls, undeclaredCalls, droppedFields, badLines, badLineCount } = result;
  reportBadLines(badLines, badLineCount);
  if (undeclaredCalls > 0) {
    tell(
      `${count(undeclaredCalls, 'call')} went to tools that firebreak.yaml does not declare, so their fields were not kept. \`firebreak policy suggest\` drafts a policy.`,
    );
  }
  if (droppedFields > 0)
    tell(
      `Dropped: ${count(droppedFields, 'value')} that broke the declared type. \`traces diagnose\` names the fields.`,
    );
  print(
    flags,
    result,
    () => `Imported ${count(traces, 'trace')} with ${count(toolCalls, 'tool call')} (${failedCalls} failed).`,
  );
}
