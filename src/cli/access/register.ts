import { type Command, Option } from 'commander';
import { command, lazily } from '../define.ts';

export function registerAccess(program: Command): void {
  const token = program.command('token').description('make, list and revoke API tokens');

  command(
    token,
    'create <name>',
    'make a token for a person or an agent, and show it once',
    'token create support-bot --role agent',
  )
    .requiredOption('--role <role>', 'agent, viewer, responder, reviewer or admin')
    .option('--expires <duration>', 'how long it lasts', '90d')
    .action(lazily(async () => (await import('./tokens.ts')).create));

  command(token, 'list', 'list tokens', 'token list').action(
    lazily(async () => (await import('./tokens.ts')).list),
  );

  command(token, 'revoke <id>', 'revoke a token', 'token revoke tok-3f9a1c07be').action(
    lazily(async () => (await import('./tokens.ts')).revoke),
  );

  const audit = program.command('audit').description('read and verify the audit log');

  command(audit, 'list', 'show the newest entries', 'audit list --limit 20')
    .option('--limit <n>', 'how many', '100')
    .option('--actor <name>', "only this person's or agent's")
    .option('--action <action>', 'only this action, such as traces.export')
    .addOption(new Option('--outcome <outcome>', 'only these').choices(['allowed', 'denied', 'override']))
    .option('--since <duration>', 'only entries this recent')
    .action(lazily(async () => (await import('./audit.ts')).list));

  command(audit, 'verify', 'look for an edited or missing entry', 'audit verify')
    .option('--head <head>', 'a head that an earlier run printed, which the log must still lead through')
    .action(lazily(async () => (await import('./audit.ts')).verify));
}
