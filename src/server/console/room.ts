import { readIncident } from '../../incidents/incident.ts';
import { type IncidentView, viewIncident } from '../../incidents/views.ts';
import { listReceipts } from '../../purges/receipt.ts';
import { MAX_RECEIPTS } from '../../purges/record.ts';
import type { Caller } from '../../roles.ts';
import type { Services } from '../context.ts';
import { agentCard } from './agent-card.ts';
import { isItStopped, whatIsLeaked } from './answers.ts';
import type { Assessment } from './assessment.ts';
import { unsearchedStores } from './unsearched-stores.ts';

/** An incident, and the two answers that follow from that same reading of it. */
export interface Room {
  incident: IncidentView;
  stopped: Assessment;
  leaked: Assessment;
}

export async function roomOf(services: Services, reader: Caller, id: string): Promise<Room> {
  const { store } = services;
  const incident = await viewIncident(services, reader, id);
  const receipts = await listReceipts(store, MAX_RECEIPTS, incident.id);
  const unsearched = unsearchedStores(services, await readIncident(store, incident.id));
  const watched = incident.state === 'open' ? incident.agents : [];
  const cards = await Promise.all(watched.map((name) => agentCard(services, reader, name)));
  return {
    incident,
    stopped: isItStopped(incident, cards),
    leaked: whatIsLeaked(incident, receipts, unsearched),
  };
}
