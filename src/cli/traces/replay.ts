import { parseOrThrow } from '../../config/problems.ts';
import { statePath } from '../../config/project-folder.ts';
import type { ReplayResult } from '../../guard/replay/compare.ts';
import type { LiveRead } from '../../guard/replay/live-reads.ts';
import { Name } from '../../names.ts';
import { replayCommand } from '../../traces/replay-command.ts';
import { count } from '../../wording.ts';
import { withProject } from '../api.ts';
import { EXIT, mark, print } from '../output.ts';
import { fetchTrace, type ReadFlags } from './read.ts';

export async function replay(
  id: string,
  flags: ReadFlags & { agent?: string; evidence?: string; sandbox?: boolean; liveReads?: boolean },
): Promise<void> {
  const agent = parseOrThrow(Name.optional(), flags.agent, '--agent');
  const result = await withProject(async (api, project) =>
    replayCommand(project, {
      recording: (await fetchTrace(api, id, flags)).events.map((event) => ({
        ...event,
        agent: agent ?? event.agent,
      })),
      sandbox: flags.sandbox ? statePath(project, 'sandbox') : undefined,
      liveReads: flags.liveReads,
    }),
  );
  print(flags, result, () => [
    ...outcome(result),
    ...result.liveReads.flatMap(liveRead),
    ...result.obstacles.map((obstacle) => `${mark('inconclusive')} ${obstacle}`),
    ...(result.events.length > 0 ? ['', ...conditions(result), ...result.caveats] : []),
  ]);
  process.exitCode = EXIT[result.verdict];
}

function outcome({ verdict, traceId, events, divergence, refusedWrites }: ReplayResult): string[] {
  if (events.length === 0) return [`${mark(verdict)} Nothing was replayed.`];
  const same =
    count(events.length, 'event') + (events.some(({ kind }) => kind === 'run') ? ' and result' : '');
  return [
    ...(divergence
      ? [
          `${mark(verdict)} Replayed as ${traceId}, and left the recording:`,
          `  - ${divergence.recorded ?? '(nothing more)'}`,
          `  + ${divergence.replayed ?? '(nothing more)'}`,
          ...divergence.fields.map(
            ({ path, recorded, replayed }) => `  ${path} was ${recorded}, and is now ${replayed}`,
          ),
        ]
      : [`${mark('pass')} Replayed as ${traceId}: the same ${same}.`]),
    ...(refusedWrites.length > 0
      ? [`Refused writes: ${refusedWrites.join(', ')}. With --sandbox they land in a namespace of their own.`]
      : []),
  ];
}

function liveRead(read: LiveRead): string[] {
  if (read.outcome === 'not-asked')
    return [`${mark('inconclusive')} ${read.tool} was not called today: ${read.because}.`];
  if (read.outcome === 'same') return [`${mark('pass')} ${read.tool} answers the same today.`];
  return [
    `${mark('fail')} ${read.tool} answers differently today:`,
    `  - ${read.recorded}`,
    `  + ${read.today}`,
  ];
}

function conditions({ pinned, isolation, sandboxWrites }: ReplayResult): string[] {
  const versions = [...(pinned.promptVersion ? [`prompt ${pinned.promptVersion}`] : []), ...pinned.models];
  return [
    ...(versions.length > 0 ? [`Pinned: ${versions.join(', ')}.`] : []),
    `Isolation: ${isolation === 'none' ? 'none' : `${isolation}, with no network`}.`,
    ...(sandboxWrites === undefined
      ? []
      : [`The recording's sandbox holds ${count(sandboxWrites, 'write')}.`]),
  ];
}
