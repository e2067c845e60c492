import type { Connector } from '../../plugin/connector.ts';
import { backups } from './backups.ts';
import { folder } from './folder.ts';
import { httpIssuer } from './http-issuer.ts';
import { httpStore } from './http-store.ts';
import { KUBERNETES } from './kubernetes/index.ts';
import { langfuse } from './langfuse/index.ts';
import { pagerDuty } from './pagerduty.ts';
import { pgvector } from './pgvector.ts';
import { promptFiles } from './prompt-files.ts';
import { redis } from './redis.ts';
import { s3 } from './s3/store.ts';
import { secretFile } from './secret-file.ts';
import { slack } from './slack.ts';
import { vaultKv, vaultLease } from './vault.ts';
import { webhook } from './webhook.ts';

/** Apart from the actions, since the thread that serves leases needs these and must start without those. */
export const CONNECTORS: readonly Connector[] = [
  ...KUBERNETES,
  httpIssuer,
  vaultLease,
  vaultKv,
  secretFile,
  promptFiles,
  langfuse,
  httpStore,
  redis,
  pgvector,
  s3,
  folder,
  backups,
  slack,
  pagerDuty,
  webhook,
];
