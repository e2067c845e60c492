/** All that passes through Temporal: an id, and how long until there is more to do. Null: nothing is owed. */
export interface GovernanceActivities {
  passPurge(purgeId: string): Promise<number | null>;
  applyRetention(): Promise<number>;
}
