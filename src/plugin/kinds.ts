/** What `check --live` can ask of a connector beyond its ordinary reads. */
export interface Checkable {
  /** Asks, without writing, whether its writes would be allowed. Throws if not, and gives any warnings. */
  checkAccess?(): Promise<string[] | void>;
}

/** Stops an agent from outside, whether or not it has a guard. It is on while anyone holds it. */
export interface Switch extends Checkable {
  /** What turning it on does, for a plan. */
  effect: string;
  hold(holder: string): Promise<void>;
  /** The last holder to let go puts back what the first one found. */
  release(holder: string): Promise<void>;
  read(): Promise<SwitchReading>;
  /** The Kubernetes Deployment that runs the agent. A silent replica whose pod it no longer runs is gone. */
  deployment?: { name: string; runningPods(): Promise<string[]> };
}

export interface SwitchReading {
  holders: string[];
  /** `signalled`: it is on, and obeying is up to the agent. `stopped`: nothing is left that could disobey. */
  state: 'off' | 'signalled' | 'stopping' | 'stopped';
  detail: string;
}

/** Makes and withdraws credentials. */
export interface Issuer extends Checkable {
  /** The same `requestId` gives the same credential, so a retry mints no third. */
  mint(requestId: string): Promise<string>;
  revoke(credential: string): Promise<void>;
  /** Uses the credential, and says what came of it. */
  probe(credential: string): Promise<{ works: boolean; scopes: string[] }>;
}

/** The place from which an agent reads one credential. */
export interface SecretStore extends Checkable {
  read(): Promise<string>;
  write(credential: string): Promise<void>;
  /** Restarts readers that would keep the old credential. Asking twice for one write restarts them once. */
  restartReaders?(): Promise<void>;
}

export interface PromptRef {
  name: string;
  label: string;
}

export interface PromptStore extends Checkable {
  /** The version that carries the label. */
  live(prompt: PromptRef): Promise<string>;
  /** Every version, oldest first. */
  versions(prompt: PromptRef): Promise<string[]>;
  /** When the live version became so, as far as the store can tell. */
  changedAt?(prompt: PromptRef): Promise<number | undefined>;
  makeLive(prompt: PromptRef, version: string): Promise<void>;
}

/**
 * The records that were written in a window and match any one of `subject`, `recipient` and `traces`.
 * With none of the three, it is all that was written in the window. Values are text, never patterns.
 */
export interface Selector {
  /** Whose data it is. */
  subject?: string | readonly string[] | undefined;
  /** Who was shown it. One customer's leaked data often sits under another's session. */
  recipient?: string | readonly string[] | undefined;
  traces?: string[] | undefined;
  /** What Firebreak's events, exports and spans have in place of those people. A mention of one is a match too. */
  pseudonyms?: readonly string[] | undefined;
  /** The real paths of Firebreak's own backups, where this purge clears them itself. They need no search. */
  backupFiles?: readonly string[] | undefined;
  /** Milliseconds since 1970. Both ends are in the window. */
  since: number;
  until: number;
}

export type SelectorPart = 'subject' | 'recipient' | 'traces' | 'window';

/** One file, key or object that a selector matches. */
export interface Match {
  name: string;
  /** The records in it that would go: the matching rows, or 1 for a thing that goes whole. */
  records: number;
  isWhole: boolean;
}

/** All that one search of a store found out. */
export interface Survey {
  matches: Match[];
  /** What may hold a match and was not searched, each with the cause. A name may hold a subject. */
  unsearched: { name: string; cause: string }[];
}

/** A place that can be searched and deleted from. It throws NoAnswerError while it is unreachable. */
export interface DataStore extends Checkable {
  /** What its settings let it find records by. Ask `canSelect` first: any other selector is an InputError. */
  selectsBy: readonly SelectorPart[];
  /** Reads only. It is also the read-back: nothing is gone until this gives 0. */
  count(selector: Selector): Promise<number>;
  /** The same search as `count`, by name, where records have names or some cannot be searched. */
  survey?(selector: Selector): Promise<Survey>;
  /** How long after it was written a record may first show. An empty read is final only after that time. */
  ingestionDelayMs?: number;
  /** Copies of its records that the vendor keeps where no purge can go, one sentence for each kind. */
  outOfReach?: readonly string[];
  /** Asks for the deletion. A store may acknowledge it and carry it out later, or never. */
  remove(selector: Selector): Promise<void>;
  /** If records are left and the store has locked every one until a set time: when the last lock ends. */
  lockedUntil?(selector: Selector): Promise<number | undefined>;
}

/** A place that can be neither searched nor deleted from, such as a provider's backups. It only awaits expiry. */
export interface ExpiringStore {
  /** How long a copy can outlive the deletion of its original. */
  keptForMs: number;
}

/** A message to a team. It holds none of an incident's inputs, since it leaves Firebreak for good. */
export interface Notice {
  /** The same each time that this notice is sent. */
  id: string;
  /** The same for a notice and its reminders. Any other news of the step has another. */
  thread: string;
  incident: string;
  runbook: string;
  step: string;
  team: string;
  headline: string;
  guidance: string | undefined;
  /** What to type next. */
  command: string;
  link: string | undefined;
}

export interface Notifier {
  send(notice: Notice): Promise<void>;
}

/** What a connector of each kind can do. */
export interface Kinds {
  switch: Switch;
  issuer: Issuer;
  secret: SecretStore;
  prompts: PromptStore;
  data: DataStore;
  expiring: ExpiringStore;
  notifier: Notifier;
}

export type Kind = keyof Kinds;

/** Where a connector is declared, which each is told besides its own settings. */
export interface Declaration {
  /** Its name in `firebreak.yaml`, for errors. */
  name: string;
  /** The folder that relative paths start from. */
  root: string;
  /** Reads a setting written as `{ env: NAME }` or `{ file: PATH }`. Ask each time, so that a rotation is picked up. */
  readSecret: (setting: unknown) => string;
}
