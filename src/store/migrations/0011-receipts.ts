import type { Migration } from 'kysely';

export const receipts: Migration = {
  async up() {},
};
