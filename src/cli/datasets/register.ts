import { type Command, Option } from 'commander';
import { collect, command, lazily, purposeOption } from '../define.ts';

export function registerDatasets(program: Command): void {
  const dataset = program.command('dataset').description('turn failures into regression cases, and run them');

  describingCases(
    command(
      dataset,
      'add [sources...]',
      'make candidate cases from trace ids or saved schedules',
      'dataset add 4bf92f3577b34da6a3ce929d0e0e4736 --must-not-call refund',
    )
      .option('--evidence <incident>', "read the traces from that incident's bundle")
      .option('--sample <n>', 'draw this many traces uniformly, for the random slice')
      .option('--seed <n>', 'the seed of that draw (default: a fresh one)')
      .option('--agent <name>', "draw from this agent's traces only")
      .option('--since <duration>', 'draw from traces this recent only'),
  ).action(lazily(async () => (await import('./add.ts')).add));

  command(dataset, 'list', 'list the cases in the store', 'dataset list --state candidate')
    .addOption(
      new Option('--state <state>', 'only these').choices([
        'candidate',
        'confirmed',
        'rejected',
        'withdrawn',
      ]),
    )
    .action(lazily(async () => (await import('./review.ts')).list));

  command(dataset, 'show <case>', 'show all that a case holds', 'dataset show case-3f9a1c07be42')
    .addOption(purposeOption().default('evaluation'))
    .action(lazily(async () => (await import('./review.ts')).show));

  describingCases(
    command(
      dataset,
      'confirm <cases...>',
      'confirm cases, or correct confirmed ones (reviewers only)',
      'dataset confirm case-3f9a1c07be42 --input "text=Please refund order o-1."',
    )
      .option(
        '--input <field=text>',
        "reviewed text for a field of the run's input, for --live-model",
        collect,
      )
      .option('--reset', 'drop what the case expects, and start again from the defaults and these flags'),
  ).action(lazily(async () => (await import('./review.ts')).confirm));

  command(
    dataset,
    'reject <cases...>',
    'turn candidates down, or retire cases (reviewers only)',
    'dataset reject case-3f9a1c07be42',
  ).action(lazily(async () => (await import('./review.ts')).reject));

  command(dataset, 'pin', 'freeze the confirmed cases as a version in datasets/', 'dataset pin').action(
    lazily(async () => (await import('./pin.ts')).pinCases),
  );

  command(
    dataset,
    'run [version]',
    "run a version against today's agent, and check each slice's gate",
    'dataset run --output report.json',
  )
    .option('--against <file>', 'the report to compare with (default: the last run here)')
    .option('--output <file>', 'also write the report there, as JSON')
    .option('--release <release>', "the agent's AGENT_RELEASE")
    .option('--live-model <url>', 'call a real, OpenAI-compatible model; tools are still recorded')
    .option('--model <name>', 'ask for this model in place of the one that the agent names')
    .option('--key-env <name>', "the variable that holds the live model's key", 'FIREBREAK_MODEL_KEY')
    .option('--repeats <n>', 'run each case this often (default: 5 with --live-model, else 1)')
    .action(lazily(async () => (await import('./run.ts')).run));

  command(
    dataset,
    'calibrate <file>',
    "compare a judge's verdicts with people's labels",
    'dataset calibrate labels.csv --judge tone',
  )
    .option('--judge <name>', 'record the result for this judge, and ask it about rows that have only `text`')
    .option('--pass-label <label>', 'the label that means a pass (default: pass, yes, true or 1)')
    .action(lazily(async () => (await import('./calibrate.ts')).calibrate));

  command(
    program,
    'nightly [scenarios...]',
    'search for as long as the night lasts, and end in one summary',
    'nightly --budget 2h --shard 1/4',
  )
    .option('--budget <duration>', 'how long the night lasts', '30m')
    .option('--seed <n>', 'the seed of all that is random (default: a fresh one)')
    .option('--shard <i/n>', 'do one of n parts, such as 2/4')
    .option('--max-faults <n>', 'run every schedule of up to this many faults before random ones', '2')
    .option('--vitest <project>', 'also run the property suites of this vitest project')
    .option('--runs <n>', 'how many inputs each of those properties gets in one round', '2000')
    .option('--canary <scenario>', "the scenario that must fail (default: Firebreak's own)")
    .option('--output <folder>', 'where the summary and the schedules go (default: .firebreak/nightly)')
    .option('--resume <folder>', 'go on from where the search stopped on the night with this output')
    .option('--publish', "show this night on the console's Nightly page")
    .option('--require-complete', 'exit 3 until every schedule of up to --max-faults faults has run')
    .option('--merge <folders...>', "run nothing, and merge these shards' output into one summary")
    .action(lazily(async () => (await import('./nightly.ts')).nightly));
}

function describingCases(one: Command): Command {
  return one
    .addOption(
      new Option('--slice <slice>', 'default: complaint for a trace, attack for a schedule').choices([
        'random',
        'complaint',
        'attack',
      ]),
    )
    .option('--class <name>', 'the failure class, such as repeated-write')
    .option('--sensitivity <class>', "a higher class than the trace's own")
    .addOption(
      new Option('--outcome <outcome>', 'default: ok for a trace, any for a schedule').choices([
        'ok',
        'failed',
        'any',
      ]),
    )
    .option('--result <field=value>', "what a field of the run's result must be", collect)
    .option('--must-call <tool>', 'a tool or route that must be called', collect)
    .option('--must-not-call <tool>', 'a tool or route that must not be called', collect)
    .option('--writes-per-identity <n>', 'the most writes that may share an identity (default: 1)')
    .option('--judge <name>', 'a judge that must pass it too');
}
