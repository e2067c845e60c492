import type { Migration } from 'kysely';

export const replicas: Migration = {
  async up() {},
};
