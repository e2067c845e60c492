import { statePath } from '../../config/project.ts';
import type { ReplayResult } from '../../guard/replay/compare.ts';
import type { TraceEvent } from '../../policy/event.ts';
import { count } from '../../policy/plural.ts';
import { route } from '../../server/client.ts';
import { replayCommand } from '../../traces/replay-command.ts';
import { withApi } from '../door.ts';
import { EXIT, mark, print } from '../output.ts';
import type { ReadFlags } from './read.ts';

export async function replay(id: string, flags: ReadFlags & { sandbox?: boolean }): Promise<void> {
  const result = await withApi(async (api, project) => {
    const { events } = await api.get<{ events: TraceEvent[] }>(route`traces/${id}`, {
      purpose: flags.purpose,
    });
    return replayCommand(project, {
      recording: events,
      sandbox: flags.sandbox ? statePath(project, 'sandbox') : undefined,
    });
  });
  print(flags, result, () => [...describe(result), '', ...result.caveats]);
  process.exitCode = EXIT[result.verdict];
}

function describe({ verdict, traceId, events, divergence, refusedWrites }: ReplayResult): string[] {
  if (verdict === 'inconclusive')
    return [`${mark(verdict)} The agent's command never called \`guard.run\`, so nothing was replayed.`];
  if (!divergence)
    return [`${mark(verdict)} Replayed as ${traceId}: the same ${count(events.length, 'event')} and result.`];
  return [
    `${mark(verdict)} Replayed as ${traceId}, and left the recording:`,
    `  - ${divergence.recorded ?? '(nothing more)'}`,
    `  + ${divergence.replayed ?? '(nothing more)'}`,
    ...(refusedWrites.length > 0
      ? [`Refused writes: ${refusedWrites.join(', ')}. With --sandbox they land in a namespace of their own.`]
      : []),
  ];
}
