import { type AgentStatus, agentStatus } from '../../halts/status.ts';
import { describeScope } from '../../policy/describe-scope.ts';
import { judge, type Proof } from '../../proof.ts';
import { type Caller, refusalOf } from '../../roles.ts';
import type { Store } from '../../store/database.ts';
import { type Halt, readHalts } from '../../store/halts.ts';
import { findIncident } from '../../store/incidents.ts';
import { readSwitchRetries } from '../../store/switch-retries.ts';
import type { Stores } from '../context.ts';
import { assess, type Assessment } from './assessment.ts';
import { Readings } from './readings.ts';

/** An older reading of switches and replicas proves nothing of now. */
const FRESH_FOR_MS = 6000;
const UNREAD = 'Its switches and replicas could not be read just now: a connector is slow to answer.';

export interface CardHalt extends Halt {
  /** Null while there is no fresh reading of it. */
  proof: Proof | null;
  isIncident: boolean;
  /** Why the reader may not release it. */
  mayNotRelease: string | null;
}

/** How an agent stands, however slow its connectors are. */
export interface AgentCard {
  name: string;
  assessment: Assessment;
  /** These come from the store, and so are always current. */
  halts: CardHalt[];
  /** Holders that have let go, and that a switch still holds. Each is tried again by itself. */
  releasing: { holder: string; since: number; failure: string | null }[];
  /** The last whole reading, and when it was taken. Null until there has been one. */
  reading: { status: AgentStatus; at: number; isFresh: boolean } | null;
}

const readingsByStore = new WeakMap<Store, Readings<AgentStatus>>();

export async function agentCard(services: Stores, reader: Caller, name: string): Promise<AgentCard> {
  const { store, leases } = services;
  const readings = readingsByStore.get(store) ?? new Readings();
  readingsByStore.set(store, readings);
  const last = await readings.read(`${name} ${reader.role}`, () => agentStatus(services, reader, name));
  const reading = last
    ? { status: last.value, at: last.at, isFresh: Date.now() - last.at < FRESH_FOR_MS }
    : null;
  const proven = reading?.isFresh ? reading.status.halts : [];

  const halts: CardHalt[] = [];
  for (const halt of await readHalts(leases, name)) {
    const incident = await findIncident(store, 'id', halt.holder);
    const isOpen = incident?.state === 'open';
    halts.push({
      ...halt,
      proof: proven.find(({ epoch }) => epoch === halt.epoch)?.proof ?? null,
      isIncident: incident !== undefined,
      mayNotRelease:
        refusalOf(reader, 'agents.halt') ??
        (isOpen ? 'Its incident is open, and has its own step to resume.' : null),
    });
  }
  const releasing = (await readSwitchRetries(store))
    .filter(({ agent, holder }) => agent === name && !halts.some((halt) => halt.holder === holder))
    .map(({ holder, asked_at, failure }) => ({ holder, since: asked_at, failure }));
  const card = { name, halts, releasing, reading };
  return { ...card, assessment: assessAgent(card) };
}

export function assessAgent({ name, halts, releasing, reading }: Omit<AgentCard, 'assessment'>): Assessment {
  const halt = firmestOf(halts);
  if (halt) {
    const held = halts.map(({ scope, holder }) => `${describeScope(scope)}, held by ${holder}`).join('; ');
    const detail = `${name}: ${held}. ${halt.proof?.detail ?? (reading?.isFresh ? '' : UNREAD)}`;
    if (!halt.proof && !reading?.isFresh) return assess('warn', 'Halt unverified', detail);
    if (!halt.proof || halt.proof.status === 'pending') return assess('busy', 'Halting', detail);
    if (!isProven(halt)) return assess('warn', 'Halt unverified', detail);
    return Array.isArray(halt.scope)
      ? assess('warn', 'Partly halted', detail)
      : assess('good', 'Halted', detail);
  }
  const [leaving] = releasing;
  if (leaving) {
    const detail = `${leaving.holder} has let go of ${name}, and a switch has not yet.`;
    return leaving.failure === null
      ? assess('busy', 'Releasing', detail)
      : assess('warn', 'Still held', detail);
  }
  if (!reading?.isFresh) return assess('warn', 'Not read', UNREAD);
  return reading.status.replicas.some(({ isLive }) => isLive)
    ? assess('busy', 'Running')
    : assess('quiet', 'No live replica');
}

/** The halt that shows the most: one of whole scope before one of named tools, and proven before unproven. */
function firmestOf(halts: readonly CardHalt[]): CardHalt | undefined {
  const weight = (halt: CardHalt): number => (Array.isArray(halt.scope) ? 0 : 2) + Number(isProven(halt));
  return halts.toSorted((a, b) => weight(b) - weight(a))[0];
}

function isProven({ proof }: CardHalt): boolean {
  return proof !== null && judge('effect', proof).verdict === 'pass';
}
