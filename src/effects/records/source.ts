/** One record as its source has it: gives the raw value under one of the names in `records`. */
export interface RawRecord {
  get(name: string): unknown;
  /** For an error, such as `line 7`. */
  place: string;
}

/** A listing or an export. It only yields records, and throws `CutShort` if they were not all. */
export type RecordSource = AsyncIterable<RawRecord[]>;

/** Records are missing from a source, or may be. Its message is in Firebreak's own words. */
export class CutShort extends Error {
  override readonly name = 'CutShort';
}
