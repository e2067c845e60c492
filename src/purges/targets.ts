import { OWN_BACKUPS, OWN_STORE } from '../config/governance.ts';
import type { Plugins } from '../plugin/registry.ts';
import { connectedStore } from './connected-store.ts';
import { expiringStore } from './expiring-store.ts';
import { ownBackups } from './own-backups.ts';
import { ownStore } from './own-store.ts';
import type { PurgeTarget } from './target.ts';

export function targetNamed(plugins: Plugins, name: string): PurgeTarget {
  if (name === OWN_STORE) return ownStore;
  if (name === OWN_BACKUPS) return ownBackups;
  if (plugins.does('expiring', name)) return expiringStore(plugins.connect('expiring', name));
  return connectedStore(plugins.connect('data', name));
}
