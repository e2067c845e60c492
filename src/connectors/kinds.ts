/** Makes and withdraws credentials. */
export interface Issuer {
  /** The same `requestId` gives the same credential, so a retry mints no third. */
  mint(requestId: string): Promise<string>;
  revoke(credential: string): Promise<void>;
  /** Uses the credential, and says what came of it. */
  probe(credential: string): Promise<{ works: boolean; scopes: string[] }>;
}

/** The place from which an agent reads one credential. */
export interface SecretStore {
  read(): Promise<string>;
  write(credential: string): Promise<void>;
}

export interface PromptRef {
  name: string;
  label: string;
}

export interface PromptStore {
  /** The version that carries the label. */
  live(prompt: PromptRef): Promise<string>;
  /** Every version, oldest first. */
  versions(prompt: PromptRef): Promise<string[]>;
  makeLive(prompt: PromptRef, version: string): Promise<void>;
}

/** The records that are about one subject and were written in a window. Times are milliseconds since 1970. */
export interface Selector {
  subject: string;
  since: number;
  until: number;
}

export interface DataStore {
  count(selector: Selector): Promise<number>;
  remove(selector: Selector): Promise<void>;
}

/** A message to a team. It holds none of an incident's inputs, since it leaves Firebreak for good. */
export interface Notice {
  /** The same each time that this notice is sent. */
  id: string;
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
  issuer: Issuer;
  secret: SecretStore;
  prompts: PromptStore;
  data: DataStore;
  notifier: Notifier;
}

/** What every connector is told besides its own settings. */
export interface Site {
  /** Its name in `firebreak.yaml`, for errors. */
  name: string;
  /** The folder that relative paths start from. */
  root: string;
}
