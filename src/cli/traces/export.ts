import { open, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { groupBy } from '../../batches.ts';
import { shownPath } from '../../config/files.ts';
import { errorCode, InputError } from '../../errors.ts';
import type { ApiClient } from '../../server/api-client.ts';
import { otlpRequest } from '../../traces/otlp/request.ts';
import { count } from '../../wording.ts';
import { withApi } from '../api.ts';
import { print } from '../output.ts';
import { type SelectionFlags, selectionOf, tellWithheld } from './read.ts';

interface ExportFlags extends SelectionFlags {
  format: 'jsonl' | 'otlp';
  output?: string;
}

export async function exportTraces(ids: string[], flags: ExportFlags): Promise<void> {
  const selection = selectionOf(ids, flags);
  const { output } = flags;
  const totals = { traces: 0, events: 0, withheld: 0 };

  async function* pages(api: ApiClient): AsyncGenerator<object[]> {
    let after: string | undefined;
    do {
      const {
        events,
        next,
        withheld = 0,
      } = await api('POST traces/export', {
        query: { purpose: flags.purpose },
        body: {
          ...selection,
          after,
        },
      });
      const traces = [...groupBy(events, ({ trace_id }) => trace_id).values()];
      totals.traces += traces.length;
      totals.withheld += withheld;
      totals.events += events.length;
      // A purge takes whole lines out of a file, so no line holds two traces.
      if (events.length > 0) yield flags.format === 'otlp' ? traces.map(otlpRequest) : events;
      after = next;
    } while (after !== undefined);
  }

  await withApi(async (api) => {
    if (output !== undefined) return writeNewFile(output, asLines(pages(api)));
    return pipeline(flags.json ? asList(pages(api)) : asLines(pages(api)), process.stdout, {
      end: false,
    }).catch((error: unknown) => {
      if (errorCode(error) !== 'EPIPE') throw error;
    });
  });
  tellWithheld(totals.withheld);
  if (output !== undefined)
    print(
      flags,
      totals,
      () =>
        `Wrote ${count(totals.traces, 'trace')} with ${count(totals.events, 'event')} to ${shownPath(output)}.`,
    );
}

async function* asLines(pages: AsyncIterable<object[]>): AsyncGenerator<string> {
  for await (const page of pages) yield page.map((record) => `${JSON.stringify(record)}\n`).join('');
}

/** One JSON document, as `--json` promises. */
async function* asList(pages: AsyncIterable<object[]>): AsyncGenerator<string> {
  let lead = '[\n';
  for await (const page of pages) {
    yield lead + page.map((record) => JSON.stringify(record)).join(',\n');
    lead = ',\n';
  }
  yield lead === '[\n' ? '[]\n' : '\n]\n';
}

/** Never replaces a file, and leaves none behind that looks whole and is not. */
async function writeNewFile(path: string, text: AsyncIterable<string>): Promise<void> {
  const file = await open(path, 'wx', 0o600).catch((error: unknown) => {
    const code = errorCode(error);
    const cause = code === 'EEXIST' ? 'the file exists' : `it cannot be created (${code})`;
    throw new InputError(`${shownPath(path)}: ${cause}. Name another with --output.`);
  });
  try {
    await pipeline(text, file.createWriteStream());
  } catch (error) {
    await rm(path, { force: true });
    throw error;
  }
}
