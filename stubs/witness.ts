/** What the services did with one caller's requests in some stretch of a run. */
export interface Evidence {
  /** `certain`: the last request met a fault. `possible`: some other one failed, and was not made good. */
  trouble: 'none' | 'possible' | 'certain';
  /** The bodies of the good replies. */
  replies: string[];
}

/** Links a model stub to the engine, which knows what was injected into the tools' calls. */
export interface Witness {
  /** The present moment, for `since`. */
  mark(): number;
  since(mark: number): Evidence;
  /** Takes note of a turn: the texts that the model made up, and whether it said that it cannot finish. */
  noteTurn(turn: { improvised: string[]; givesUp: boolean }): void;
}
