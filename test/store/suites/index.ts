import { describe } from 'vitest';
import type { NewDatabase } from '../app.ts';
import { auditSuite } from './audit.ts';
import { backupSuite } from './backup.ts';
import { claimDeskSuite } from './claim-desks.ts';
import { claimSuite } from './claims.ts';
import { holdsSuite } from './holds.ts';
import { purgeSuite } from './purge.ts';
import { readsSuite } from './reads.ts';
import { recordsSuite } from './records.ts';

/** What the store must do on every database. */
export function storeSuite(newDatabase: NewDatabase) {
  describe('records', () => {
    recordsSuite(newDatabase);
  });
  describe('reads', () => {
    readsSuite(newDatabase);
  });
  describe('access and audit', () => {
    auditSuite(newDatabase);
  });
  describe('purge', () => {
    purgeSuite(newDatabase);
  });
  describe('claims', () => {
    claimSuite(newDatabase);
    claimDeskSuite(newDatabase);
  });
  describe('holds and retention', () => {
    holdsSuite(newDatabase);
  });
  describe('backup and restore', () => {
    backupSuite(newDatabase);
  });
}
