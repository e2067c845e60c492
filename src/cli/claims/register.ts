import { type Command, Option } from 'commander';
import { command, lazily, withExample } from '../define.ts';

export function registerClaims(program: Command): void {
  const claims = program
    .command('claims')
    .description('see and settle the writes that `once` and `limit` hold');
  withExample(claims, 'claims --reveal');

  withExample(
    claims
      .command('list', { isDefault: true })
      .description(
        'list writes whose outcome is unknown, what would have been refused, and the limits in use',
      )
      .option('--json', 'print one JSON document'),
    'claims list --agent support-bot --reveal',
  )
    .option('--agent <name>', "only this agent's")
    .option('--limit <count>', 'the most of each list, for each agent', '100')
    .option('--reveal', 'show references, such as order ids, as their values')
    .action(lazily(async () => (await import('./claims.ts')).list));

  command(
    claims,
    'settle <ids...>',
    'say what became of claimed writes',
    'claims settle 3f9c2a71b0de --not-happened',
  )
    .addOption(
      new Option('--happened', 'the service has it, so it stays refused').conflicts([
        'notHappened',
        'undone',
      ]),
    )
    .addOption(
      new Option('--not-happened', 'the service lacks it, so the agent may try again').conflicts('undone'),
    )
    .option('--undone', 'it happened and was taken back, so the agent may make it again')
    .action(lazily(async () => (await import('./claims.ts')).settle));
}
