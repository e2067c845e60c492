import { OWN_BACKUPS, OWN_STORE } from '../config/governance.ts';
import type { Project } from '../config/project.ts';
import { connectStore } from '../connectors/index.ts';
import { connectedStore } from './connected-store.ts';
import { expiringStore } from './expiring-store.ts';
import { ownBackups } from './own-backups.ts';
import { ownStore } from './own-store.ts';
import type { Place } from './place.ts';

export function placeNamed(project: Project, name: string): Place {
  if (name === OWN_STORE) return ownStore;
  if (name === OWN_BACKUPS) return ownBackups;
  const store = connectStore(project, name);
  return 'keptForMs' in store ? expiringStore(store) : connectedStore(store);
}
