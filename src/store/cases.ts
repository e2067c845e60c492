export interface CaseTables {
  cases: { id: string; state: 'candidate'; body: string; created_at: number };
}
