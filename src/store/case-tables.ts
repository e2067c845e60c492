export type CaseState = 'candidate' | 'confirmed' | 'rejected' | 'withdrawn';

export interface CaseRow {
  id: string;
  state: CaseState;
  /** All that the case holds. Null once it is withdrawn. */
  body: string | null;
  created_at: number;
  /** The reviewer who confirmed or rejected it. */
  decided_by: string | null;
  decided_at: number | null;
}

export interface CaseTables {
  cases: CaseRow;
  /** The trace ids and pseudonyms by which a purge finds a case, even after its trace is gone. */
  case_links: { link: string; case_id: string };
}
