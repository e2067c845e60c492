import { CONNECTORS } from '../../builtins/connectors/index.ts';
import { parseOrThrow } from '../../config/problems.ts';
import { loadProject, type Project } from '../../config/project.ts';
import { loadKeyring } from '../../config/pseudonym-keys.ts';
import { keepHeapsSmall } from '../../heap.ts';
import { purgingWith } from '../../incidents/purging.ts';
import { Plugins } from '../../plugin/registry.ts';
import type { TraceEvent } from '../../policy/event.ts';
import { EventBuilder } from '../../policy/event-builder.ts';
import { Name } from '../../names.ts';
import type { ApiClient } from '../../server/api-client.ts';
import { openStores } from '../../server/stores.ts';
import { BulkAdder } from '../../store/bulk-adder.ts';
import { type Store, writeEvents } from '../../store/database.ts';
import { addEvents } from '../../store/events.ts';
import { readEvents } from '../../store/traces.ts';
import { importFiles, type ImportResult } from '../../traces/import.ts';
import { withoutPurged } from '../../purges/late-traces.ts';
import { count } from '../../wording.ts';
import { findServer, withApi } from '../api.ts';
import { type JsonFlag, print, tell } from '../output.ts';
import { reportBadLines } from './bad-lines.ts';

const MAX_REQUEST_CHARACTERS = 4 * 1024 * 1024;

export async function importTraces(files: string[], flags: JsonFlag & { agent?: string }): Promise<void> {
  keepHeapsSmall();
  const agent = parseOrThrow(Name.optional(), flags.agent, '--agent');
  const project = loadProject();
  const keyring = loadKeyring(project, { generate: !process.env.FIREBREAK_URL });
  if (keyring.isEmpty)
    tell("There is no pseudonym key, so pseudonyms are dropped. Set `pseudonymKeys` to the server's.");
  const builder = new EventBuilder(project.config, keyring, agent);
  const result =
    findServer() || process.env.FIREBREAK_TOKEN
      ? await withApi((api) => importFiles(files, builder, (events) => send(api, agent, events)))
      : await importLocally(project, files, builder);

  const { traces, toolCalls, failedCalls, undeclaredCalls, droppedFields, badLines, badLineCount } = result;
  reportBadLines(badLines, badLineCount);
  if (result.incompleteTraces > 0)
    tell(
      `${count(result.incompleteTraces, 'trace is', 'traces are')} marked as incomplete, since a call or an answer may be missing.`,
    );
  if (undeclaredCalls > 0) {
    tell(
      `${count(undeclaredCalls, 'call')} went to tools that firebreak.yaml does not declare, so their fields were not kept. \`firebreak policy suggest\` drafts a policy for later imports.`,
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

/** A batch of large events is halved until it is well within what the server takes in one request. */
async function send(api: ApiClient, agent: string | undefined, events: TraceEvent[]): Promise<unknown> {
  if (events.length === 1 || JSON.stringify(events).length <= MAX_REQUEST_CHARACTERS)
    return api('POST events', { body: { agent, source: 'import', events } });
  const half = Math.ceil(events.length / 2);
  await send(api, agent, events.slice(0, half));
  return send(api, agent, events.slice(half));
}

/**
 * The local administrator has no right to be checked, and the events were built from this very policy. The
 * API would only serialize, parse and project each of them again.
 */
async function importLocally(
  project: Project,
  files: string[],
  builder: EventBuilder,
): Promise<ImportResult> {
  const stores = await openStores(project, await new Plugins(project, CONNECTORS).load());
  const { store } = stores;
  const purging = purgingWith(stores);
  let isFirst = true;
  const adder = new BulkAdder(store, (events) =>
    writeEvents(
      store,
      events.map(({ agent }) => agent),
      async (tx) => addEvents(tx, await withoutPurged(tx, purging, events)),
    ),
  );
  try {
    return await importFiles(files, builder, async (events) => {
      if (isFirst) await warnIfStoredOtherwise(store, events[0]);
      isFirst = false;
      await adder.add(events);
    }).finally(() => adder.end());
  } finally {
    await stores.close();
  }
}

async function warnIfStoredOtherwise(store: Store, event: TraceEvent | undefined): Promise<void> {
  const [stored] = event ? await readEvents(store, { ids: [event.trace_id] }) : [];
  if (stored && stored.policy !== event?.policy) {
    tell(
      'Some of these traces were stored under another policy, and stay as they were. To see them under this one, import them in a new project folder.',
    );
  }
}
