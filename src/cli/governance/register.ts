import type { Command } from 'commander';
import { InputError } from '../../errors.ts';
import { collect, command, lazily, purposeOption, withExample } from '../define.ts';

export function registerGovernance(program: Command): void {
  registerPurge(program);
  registerHold(program);

  command(
    program,
    'backup [file]',
    'copy the store to a new file, while the server runs',
    'backup nightly.db',
  )
    .option('--forget-missing', 'take no backup, and forget those whose files are not here')
    .action(lazily(async () => (await import('./backup.ts')).backup));

  command(
    program,
    'restore <file>',
    'add what a backup has and the store lacks, less what was purged',
    'restore nightly.db',
  )
    .option('--without-key', "go ahead although the backup's pseudonym key is lost")
    .action(lazily(async () => (await import('./backup.ts')).restoreBackup));
}

function withSelector(selecting: Command): Command {
  return selecting
    .option('--subject <value>', 'whose data it is, such as a customer id; may be repeated', collect)
    .option('--recipient <value>', 'who was shown it; may be repeated', collect)
    .option('--trace <id>', 'a trace; may be repeated', collect)
    .option('--since <time>', 'the start of a window: 2h (ago), or 2025-03-01T09:00:00Z', once('--since'))
    .option('--until <time>', 'its end', once('--until'))
    .option('--agent <name>', "only this agent's traces and stores", once('--agent'));
}

/** If the last value won, the first would seem purged or held and not be. */
function once(flag: string): (value: string, earlier?: string) => string {
  return (value, earlier) => {
    if (earlier !== undefined)
      throw new InputError(`${flag} was given twice. Run the command once for each.`);
    return value;
  };
}

function registerPurge(program: Command): void {
  const purge = program
    .command('purge')
    .description('delete data from every store, and prove that it is gone');
  const load = (): Promise<typeof import('./purge.ts')> => import('./purge.ts');

  const start = withSelector(purge.command('start', { isDefault: true }))
    .description('show the counts, then delete (the default)')
    .option('--store <name>', 'only this store; may be repeated', collect)
    .option('--after <id>', "what has turned up after that purge's window")
    .option('--plan', 'show the counts, and stop')
    .option('--list', 'name each file, key and object')
    .option('--yes', 'delete without asking')
    .addOption(purposeOption('deleting', 'incident'))
    .option('--json', 'print one JSON document')
    .allowExcessArguments()
    .hook('preAction', ({ args }) => {
      if (args.length === 0) return;
      const commands = purge.commands.map((one) => one.name()).join(', ');
      throw new InputError(`Give a value with its flag, as in --subject c-1042, or one of: ${commands}.`);
    })
    .action(lazily(async () => (await load()).start));
  const help = start.createHelp();
  const flags = start.options.map((option) => `  ${help.optionTerm(option).padEnd(21)}${option.description}`);
  purge.addHelpText('after', ['\nOptions of start:', ...flags].join('\n'));
  for (const one of [purge, start]) withExample(one, 'purge --subject c-1042 --yes');

  command(purge, 'list', 'list the newest purges', 'purge list')
    .option('--limit <n>', 'how many', '50')
    .action(lazily(async () => (await load()).list));
  command(purge, 'show <id>', "show a purge's receipt", 'purge show purge-3f9a1c07be').action(
    lazily(async () => (await load()).show),
  );
  command(
    purge,
    'retry <id>',
    'read every store again, and delete what is found',
    'purge retry purge-3f9a1c07be',
  )
    .option('--compact', 'let no new incident interrupt the rewrite of the SQLite file')
    .action(lazily(async () => (await load()).retry));
  command(
    purge,
    'accept <id> <store>',
    'answer by name for a store that is short of gone',
    'purge accept purge-3f9a1c07be snapshots --reason "They expire in 7 days."',
  )
    .requiredOption('--reason <text>', 'why it may stay as it is')
    .action(lazily(async () => (await load()).accept));
  command(purge, 'expired', 'apply retention now, as a server does each hour', 'purge expired').action(
    lazily(async () => (await load()).expired),
  );
}

function registerHold(program: Command): void {
  const hold = program.command('hold').description('place, list and release legal holds');
  const load = (): Promise<typeof import('./hold.ts')> => import('./hold.ts');

  withSelector(
    command(
      hold,
      'add',
      'keep data from every purge and from retention',
      'hold add --subject c-1042 --owner legal --reason "Claim 88"',
    ),
  )
    .option('--all', 'keep everything')
    .requiredOption('--owner <name>', 'who answers for the hold')
    .requiredOption('--reason <text>', 'why the data must be kept')
    .action(lazily(async () => (await load()).add));
  command(hold, 'list', 'list holds', 'hold list').action(lazily(async () => (await load()).list));
  command(
    hold,
    'release <id>',
    'release a hold, and finish the purges that waited',
    'hold release hold-3f9a1c07be',
  ).action(lazily(async () => (await load()).release));
}
