/** What Firebreak says now. It is read before the world is, so that no claim is held to a later truth. */
export async function look(world) {
  const at = world.firebreak.now();
  const { delivered } = world;
  const [agent, ...incidents] = await Promise.all([
    world.api(`agents/${world.agent}`),
    ...[...world.incidents.values()].filter(({ isOver }) => !isOver).map((one) => lookAtIncident(world, one)),
  ]);
  const purges = [];
  for (const consent of world.consents.filter(({ receipt }) => receipt))
    purges.push({ consent, receipt: await world.api(`purges/${consent.receipt}`) });
  for (const { id, receipts } of incidents) {
    const [consent, receipt] = [world.consents.findLast(({ incident }) => incident === id), receipts.at(-1)];
    if (consent && receipt?.requestedAt >= consent.askedAt && !receipt.isSuperseded)
      purges.push({ consent, receipt });
  }
  const events = await world.storedEvents();
  const found = new Map();
  /** Whether a record is still in its store, which is asked once a look. */
  const isThere = (record) => found.get(record) ?? found.set(record, record.isThere({ events })).get(record);
  return { at, agent, incidents, purges, delivered, events, isThere };
}

async function lookAtIncident(world, asked) {
  const incident = await world.api(`incidents/${asked.id}`);
  const [review, { receipts }] = await Promise.all([
    world.api(`incidents/${asked.id}/effects`),
    world.api(`incidents/${asked.id}/receipts`),
  ]);
  // What an incident says as it ends is its last word.
  asked.isOver = incident.state !== 'open';
  return {
    ...incident,
    asked,
    review,
    receipts,
    step: (id) => incident.steps.find((step) => step.id === id),
  };
}

/** When a step's proof was read, by the server's clock. */
export function dateOf(step) {
  return step.proofAt ?? step.endedAt;
}
