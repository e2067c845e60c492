import { parseOrThrow } from '../../config/problems.ts';
import { loadKeyring } from '../../config/pseudonym-keys.ts';
import { EventBuilder } from '../../policy/event-builder.ts';
import { Name } from '../../policy/names.ts';
import { count } from '../../policy/plural.ts';
import { importFiles } from '../../traces/import.ts';
import { withApi } from '../door.ts';
import { EXIT, type JsonFlag, print, tell } from '../output.ts';

const MAX_BAD_LINES_SHOWN = 20;

export async function importTraces(files: string[], flags: JsonFlag & { agent?: string }): Promise<void> {
  const agent = parseOrThrow(Name.optional(), flags.agent, '--agent');
  const result = await withApi((api, project) => {
    const keyring = loadKeyring(project, { generate: !process.env.FIREBREAK_URL });
    if (keyring.isEmpty)
      tell("There is no pseudonym key, so pseudonyms are dropped. Set `pseudonymKeys` to the server's.");
    const builder = new EventBuilder(project.config, keyring, agent);
    return importFiles(files, builder, (events) => api.post('events', { agent, events }));
  });

  const { traces, toolCalls, failedCalls, undeclaredCalls, badLines } = result;
  for (const { file, line, cause } of badLines.slice(0, MAX_BAD_LINES_SHOWN))
    tell(`${file}:${line}: ${cause}`);
  if (badLines.length > 0) {
    tell(`Left out: ${count(badLines.length, 'bad line')}. The rest is stored.`);
    process.exitCode = EXIT.badInput;
  }
  if (undeclaredCalls > 0) {
    tell(
      `${count(undeclaredCalls, 'call')} went to tools that firebreak.yaml does not declare, so their fields were not kept.`,
    );
  }
  print(
    flags,
    result,
    () => `Imported ${count(traces, 'trace')} with ${count(toolCalls, 'tool call')} (${failedCalls} failed).`,
  );
}
