import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { Declaration, Kind, Kinds } from './kinds.ts';

// A method's type, which lets connectors with different settings share one list.
type Opener<Settings, Opened> = { open(settings: Settings, declaration: Declaration): Opened }['open'];

/** A function for each job that a connector does. It is called at each use, and must not itself reach the vendor. */
export type Jobs<Settings = unknown> = { [Job in Kind]?: Opener<Settings, Kinds[Job]> };

/** One type of connector, such as one vendor's database. */
export interface Connector<Settings = unknown> extends Jobs<Settings> {
  /** What `firebreak.yaml` gives as a connector's `type`. */
  type: string;
  /** Checks the connector's other keys. Without it, any pass. */
  settings?: StandardSchemaV1<unknown, Settings>;
  /** Warnings for `firebreak check`, from settings and files alone. */
  check?(settings: Settings, declaration: Declaration, flags: { live: boolean }): string[];
}

/** Declares a type of connector. A plug-in's default export is a list of actions and connectors. */
export function defineConnector<Settings = Record<string, unknown>>(
  connector: Connector<Settings>,
): Connector<Settings> {
  return connector;
}
