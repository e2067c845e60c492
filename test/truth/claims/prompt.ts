// Unasked, Firebreak only takes back a prompt that was just shipped, and never to one that it has rolled back.
export function* always({ prompt }, { incidents }) {
  const live = prompt.read();
  const rollbacks = prompt.changes.filter(({ by }) => by === 'Firebreak');
  for (const [index, { from, to }] of rollbacks.entries()) {
    const says = `version ${to} is a safe replacement for ${from}`;
    const wasWithdrawn = rollbacks.slice(0, index).some((earlier) => earlier.from === to);
    yield { says, but: wasWithdrawn && `an incident had rolled ${to} back` };
    const wasShipped = prompt.changes.some((change) => change.by === 'a person' && change.to === from);
    yield { says, but: !wasShipped && `nobody had shipped ${from} lately, and nobody was asked` };
  }
  for (const { id, asked } of incidents.filter(({ step }) => step('restore')?.state === 'verified')) {
    yield {
      says: `the prompt of ${id} is restored`,
      but: live === asked.promptVersion && !prompt.wasRestored(live) && `version ${live} is still live`,
    };
  }
}
