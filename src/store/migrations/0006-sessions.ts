import type { Migration } from 'kysely';

export const sessions: Migration = { async up() {} };
