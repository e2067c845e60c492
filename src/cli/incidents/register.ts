import { type Command, Option } from 'commander';
import type { Verb } from '../../incidents/decisions.ts';
import { collect, command, lazily } from '../define.ts';

const ID = 'inc-3f9a1c07be';

export function registerIncidents(program: Command): void {
  command(
    program,
    'run <runbook>',
    'open an incident, and follow its steps',
    'run data-leak --input agent=support-bot --input subject=c-42',
  )
    .option('--input <name=value>', 'an input of the runbook; repeat a name that takes many', collect)
    .option('--alert <file>', "take the inputs from a webhook's body")
    .option('--since <duration>', "how far back the incident's window starts")
    .option('--plan', 'show what each step would change, and change nothing')
    .option('--detach', 'print the id and return')
    .action(lazily(async () => (await import('./run.ts')).run));

  const incident = program.command('incident').description('follow incidents, and decide their steps');

  command(incident, 'list', 'list incidents, the open ones first', 'incident list')
    .addOption(new Option('--state <state>', 'only these').choices(['open', 'closed', 'cancelled']))
    .option('--limit <n>', 'how many', '1000')
    .action(lazily(async () => (await import('./read.ts')).list));

  command(incident, 'show <id>', 'show the steps, their proofs and what is waiting', `incident show ${ID}`)
    .option('--timeline', 'show the timeline too')
    .action(lazily(async () => (await import('./read.ts')).show));

  const decision = (verb: Verb, description: string, example: string): Command =>
    command(incident, `${verb} <id> [step]`, description, `incident ${verb} ${ID} ${example}`)
      .option('--reason <text>', 'why, for the timeline')
      .action(lazily(async () => (await import('./decide.ts')).decider(verb)));

  decision('ack', 'say that you are on it, which stops the escalation', 'purge');
  decision('approve', "approve a step's plan", 'purge --reason "The counts match the alert"').option(
    '--plan <digest>',
    'only if this, from `incident show`, is still the plan',
  );
  decision('reject', "refuse a step's plan", 'purge --reason "Wrong customer"');
  decision(
    'retry',
    'verify a step, and run it again if that shows nothing',
    'rotate --reason "The issuer is back"',
  ).option('--input <name=value>', 'fill or correct an input first', collect);
  decision('skip', 'go on without a step', 'rotate --reason "The key did not leak"');
  decision('done', 'say that you did a step by hand', 'fix --reason "Released 2.4.1"');
  decision('assign', 'hand a step to another team', 'purge --to security').requiredOption(
    '--to <team>',
    'the new owner',
  );

  command(
    incident,
    'correct <id>',
    'replace inputs, and redo the steps that used them',
    `incident correct ${ID} --input subject=c-42 --input subject=c-43 --reason "A second customer"`,
  )
    .requiredOption('--input <name=value>', 'the new value; repeat a name that takes many', collect)
    .requiredOption('--reason <text>', 'why, for the timeline')
    .action(lazily(async () => (await import('./decide.ts')).correct));

  command(
    incident,
    'note <id> <text>',
    'add a note to the timeline',
    `incident note ${ID} "Finance has been told"`,
  )
    .option('--step <step>', 'the step that it is about')
    .action(lazily(async () => (await import('./decide.ts')).note));

  command(
    incident,
    'effects <id> [effects...]',
    "list the window's writes, or give them a disposition",
    `incident effects ${ID} --repeats --dispose reversed --reason "Clawed back"`,
  )
    .option('--since <duration>', 'widen the window first')
    .option('--csv', 'print a spreadsheet with references revealed; audited')
    .addOption(
      new Option('--dispose <disposition>', 'what you found of the selected writes').choices([
        'rightful',
        'reversed',
        'accepted',
        'no-effect',
      ]),
    )
    .option('--repeats', 'select the repeats')
    .option('--tool <name>', "select this tool's writes")
    .addOption(
      new Option('--refused', 'list the work that was turned away, and has not succeeded since').conflicts([
        'dispose',
        'repeats',
      ]),
    )
    .option('--all', 'select every write that has no disposition')
    .option('--reason <text>', 'why, for the timeline')
    .action(lazily(async () => (await import('./effects.ts')).effects));

  command(
    incident,
    'reconcile <id>',
    "set the window's writes against the services' own records",
    `incident reconcile ${ID} --file refunds.csv --tool refund`,
  )
    .option('--file <file>', 'an export of the records, as CSV or JSON, in place of the listing')
    .option('--tool <name>', 'only this tool; an export needs it')
    .action(lazily(async () => (await import('./reconcile.ts')).reconcile));

  command(
    incident,
    'reverse <id> [effects...]',
    'undo writes at their service, and read each back',
    `incident reverse ${ID} --repeats --reason "Paid twice"`,
  )
    .option('--repeats', 'select the certain repeats; one write of each identity stays')
    .option('--tool <name>', 'only those of this tool')
    .option('--again', 'send again a reversal that may have been sent, and does not read back')
    .option('--plan', 'show the counts and sums, and change nothing')
    .option('--yes', 'approve the plan without being asked')
    .option('--reason <text>', 'why, for the timeline')
    .action(lazily(async () => (await import('./reverse.ts')).reverse));

  command(
    incident,
    'evidence <id>',
    'write the evidence bundles to files; audited',
    `incident evidence ${ID}`,
  )
    .option('--out <folder>', 'where', '.')
    .action(lazily(async () => (await import('./files.ts')).evidence));

  command(
    incident,
    'report <id>',
    'write a postmortem draft in Markdown and HTML',
    `incident report ${ID} --out postmortems`,
  )
    .option('--out <folder>', 'where; default: reports/ in the state folder')
    .action(lazily(async () => (await import('./files.ts')).report));

  command(
    incident,
    'close <id>',
    'read every proof again, and close if nothing is open',
    `incident close ${ID}`,
  )
    .option('--reason <text>', 'for the timeline')
    .action(lazily(async () => (await import('./decide.ts')).ender('close')));

  command(
    incident,
    'cancel <id>',
    'abandon an incident and stop its commands; its halts stay',
    `incident cancel ${ID} --reason "False alarm"`,
  )
    .requiredOption('--reason <text>', 'why, for the timeline')
    .action(lazily(async () => (await import('./decide.ts')).ender('cancel')));
}
