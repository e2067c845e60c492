import type { Migration } from 'kysely';

export const proofs: Migration = {
  async up() {},
};
