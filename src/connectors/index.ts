import type { ConnectorConfig } from '../config/connectors.ts';
import type { Project } from '../config/project.ts';
import { InputError } from '../errors.ts';
import { declared } from '../names.ts';
import { folder } from './folder.ts';
import { httpIssuer } from './http-issuer.ts';
import { httpStore } from './http-store.ts';
import type { DataStore, ExpiringStore, Kinds, Declaration } from '../plugin/kinds.ts';
import { kubernetesPrompts } from './kubernetes/prompts.ts';
import { kubernetesSecret } from './kubernetes/secret.ts';
import { kubernetesFlag, kubernetesScale } from './kubernetes/switches.ts';
import { langfusePrompts } from './langfuse/prompts.ts';
import { langfuseTraces } from './langfuse/traces.ts';
import { pagerDuty } from './pagerduty.ts';
import { pgvector } from './pgvector.ts';
import { promptFiles } from './prompt-files.ts';
import { redis } from './redis.ts';
import { s3 } from './s3/store.ts';
import { secretFile } from './secret-file.ts';
import { slack } from './slack.ts';
import { vaultKv, vaultLease } from './vault.ts';
import { webhook } from './webhook.ts';

/** The connector with this name in `firebreak.yaml`, for one kind of job. */
export function connect<Kind extends keyof Kinds>(
  { root, config }: Project,
  kind: Kind,
  name: string,
): Kinds[Kind] {
  const settings = declared(config.connectors, name);
  const connector = settings && jobsOf(settings, { name, root })[kind];
  if (connector) return connector;
  throw new InputError(
    `firebreak.yaml no longer has the ${kind} connector "${name}". Put it back and restart.`,
  );
}

/** One of an agent's `stores`. Tell the two kinds apart with `'keptForMs' in store`. */
export function connectStore(project: Project, name: string): DataStore | ExpiringStore {
  const isExpiring = declared(project.config.connectors, name)?.type === 'backups';
  return connect(project, isExpiring ? 'expiring' : 'data', name);
}

function jobsOf(config: ConnectorConfig, declaration: Declaration): Partial<Kinds> {
  switch (config.type) {
    case 'kubernetes-flag':
      return { switch: kubernetesFlag(config, declaration) };
    case 'kubernetes-scale':
      return { switch: kubernetesScale(config, declaration) };
    case 'http-issuer':
      return { issuer: httpIssuer(config, declaration) };
    case 'vault-lease':
      return { issuer: vaultLease(config, declaration) };
    case 'vault-kv':
      return { secret: vaultKv(config, declaration) };
    case 'kubernetes-secret':
      return { secret: kubernetesSecret(config, declaration) };
    case 'secret-file':
      return { secret: secretFile(config, declaration) };
    case 'prompt-files':
      return { prompts: promptFiles(config, declaration) };
    case 'kubernetes-prompts':
      return { prompts: kubernetesPrompts(config, declaration) };
    case 'langfuse':
      return { prompts: langfusePrompts(config, declaration), data: langfuseTraces(config, declaration) };
    case 'http-store':
      return { data: httpStore(config, declaration) };
    case 'redis':
      return { data: redis(config, declaration) };
    case 'pgvector':
      return { data: pgvector(config, declaration) };
    case 's3':
      return { data: s3(config, declaration) };
    case 'folder':
      return { data: folder(config, declaration) };
    case 'backups':
      return { expiring: { keptForMs: config.keptFor } };
    case 'slack':
      return { notifier: slack(config, declaration) };
    case 'pagerduty':
      return { notifier: pagerDuty(config, declaration) };
    case 'webhook':
      return { notifier: webhook(config, declaration) };
  }
}
