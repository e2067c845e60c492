const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/** A failure, as the person who must mend it wants to read it. */
export function describeFailure(database, sequence, { played, failure }) {
  const moves = played.map(([name, ...args], index) => {
    const when = sequence.moves.includes(played[index]) ? '' : '   (the ending)';
    return `${String(index + 1).padStart(4)}  ${[name, ...args.map(String)].join('  ')}${when}`;
  });
  const again = `FIREBREAK_DATABASE=${database} FIREBREAK_SEQUENCE=${quoted(JSON.stringify(sequence))} npm run test:truth`;
  return [
    `✗ ${failure.kind ?? 'no claim failed, but a move did'}, on ${database}, with pods ${sequence.pods.join(' and ')}`,
    '',
    ...moves,
    '',
    (failure.kind ? failure.message : failure.stack).replaceAll(/^/gm, '  '),
    `  Run it again: ${again}`,
  ].join('\n');
}

export function describeTally(database, { sequences, moves, claims }) {
  const kinds = Object.entries(claims).toSorted(([a], [b]) => a.localeCompare(b));
  const total = kinds.reduce((sum, [, count]) => sum + count, 0);
  const each = kinds.map(([kind, count]) => `${kind} ${count}`).join(', ');
  return `${database}: ${sequences} sequences, ${moves} moves, ${total} claims checked (${each}).`;
}
