import { Duration } from '../../config/fields.ts';
import { parseOrThrow } from '../../config/problems.ts';
import { count } from '../../policy/plural.ts';
import { route } from '../../server/client.ts';
import type { Diagnosis } from '../../traces/diagnose.ts';
import { withApi } from '../door.ts';
import { mark, print } from '../output.ts';
import type { ReadFlags } from './read.ts';

export async function diagnose(
  ids: string[],
  flags: ReadFlags & { since?: string; acrossTraces?: boolean },
): Promise<void> {
  const withinMs = parseOrThrow(Duration.optional(), flags.since, '--since');
  const selection = {
    ids: ids.length > 0 ? ids.map((id) => id.toLowerCase()) : undefined,
    since: withinMs === undefined ? undefined : Date.now() - withinMs,
    acrossTraces: flags.acrossTraces,
  };
  const diagnosis = await withApi((api) =>
    api.post<Diagnosis>(route`traces/diagnosis?purpose=${flags.purpose}`, selection),
  );
  const { traces, repeatedWrites, uncheckedWrites } = diagnosis;
  print(flags, diagnosis, () => [
    `${count(repeatedWrites.length, 'repeated write')} in ${count(traces, 'trace')}.`,
    ...repeatedWrites.map(
      (write) =>
        `${mark('fail')} ${write.tool} succeeded ${write.count} times with one identity, in ${write.traces.join(', ')}`,
    ),
    ...(uncheckedWrites > 0
      ? [
          `${mark('inconclusive')} Not checked: ${count(uncheckedWrites, 'call')} with no identity. Declare each tool's \`effect\` and \`identity\` in firebreak.yaml before importing.`,
        ]
      : []),
  ]);
}
