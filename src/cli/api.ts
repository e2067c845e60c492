import { loadProject, type Project } from '../config/project.ts';
import { findProject } from '../config/project-folder.ts';
import { NoAnswerError } from '../errors.ts';
import { serverInEnvironment } from '../guard/server.ts';
import { LOCAL_ADMIN } from '../roles.ts';
import { type ApiClient, apiClient } from '../server/api-client.ts';
import { commandError, httpClient } from '../server/http-client.ts';
import { tryLock } from '../store/server-lock.ts';
import { readServerFile } from '../server/server-file.ts';

/** The server that the environment names, or else the one that is running in this project. A broken config hides neither. */
export function findServer(): ApiClient | undefined {
  const named = serverInEnvironment();
  if (named) return httpClient(named);
  const project = findProject();
  const local = readServerFile(project);
  if (!local) return undefined;
  // A killed server leaves its file behind, and its port may belong to someone else by now.
  const unlock = tryLock(project);
  unlock?.();
  return unlock
    ? undefined
    : httpClient({ url: local.url, token: process.env.FIREBREAK_TOKEN || local.token });
}

export function requireServer(): ApiClient {
  const server = findServer();
  if (server) return server;
  throw new NoAnswerError(
    'No server is running. Start `firebreak serve`, or set FIREBREAK_URL and FIREBREAK_TOKEN.',
  );
}

/** For commands that need only the store: the server if there is one, or else the same app in this process. */
export async function withApi<T>(use: (api: ApiClient) => Promise<T>): Promise<T> {
  const server = findServer();
  if (server) return use(server);

  const project = loadProject();
  const [{ createApp }, { openServices }] = await Promise.all([
    import('../server/app.ts'),
    import('../server/services.ts'),
  ]);
  const services = await openServices(project);
  const app = createApp(services);
  const token = process.env.FIREBREAK_TOKEN;
  const api = apiClient(
    async (path, init) =>
      token
        ? app.request(path, { ...init, headers: { authorization: `Bearer ${token}` } })
        : app.request(path, init, { caller: LOCAL_ADMIN }),
    commandError,
  );
  try {
    return await use(api);
  } finally {
    await services.close();
  }
}

/** For commands that also need the config here, whichever server answers. */
export function withProject<T>(use: (api: ApiClient, project: Project) => Promise<T>): Promise<T> {
  const project = loadProject();
  return withApi((api) => use(api, project));
}
