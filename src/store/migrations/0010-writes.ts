import type { Migration } from 'kysely';

export const writes: Migration = {
  async up() {},
};
