import { join } from 'node:path';
import { records } from '../../stubs/records.ts';
import { serveStub } from '../connectors/project.ts';
import { folderWith } from '../support/folder.ts';

/** An `http-store` that a test can write to. `before` runs ahead of each request. */
export async function writableStore(settings = {}, before = async () => {}) {
  const stub = records();
  const allTime = settings.selectsBy?.includes('window') === false && {
    since: 0,
    until: Number.MAX_SAFE_INTEGER,
  };
  for (const route of [stub.routes['POST /search'], stub.routes['POST /delete']]) {
    const respond = route.respond.bind(route);
    route.respond = (request) =>
      before().then(() => respond({ ...request, body: { ...request.body, ...allTime } }));
  }
  const { url, ...server } = await serveStub(stub);
  return {
    ...server,
    config: { type: 'http-store', url, ...settings },
    put: (id: string, subject = 'c-1') => stub.put(id, { subject }),
    left: () => [...stub.contents().keys()],
  };
}

/** A folder with these files and no other. */
export function exportsWith(files: Record<string, string>) {
  return join(
    folderWith(Object.fromEntries(Object.entries(files).map(([name, text]) => [`exports/${name}`, text]))),
    'exports',
  );
}

/** The settings that give `bot` these stores. */
export function withStores(connectors: Record<string, object>) {
  return { connectors, agents: { bot: { stores: Object.keys(connectors) }, other: {} } };
}
