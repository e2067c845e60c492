import { createProgram } from '../../src/cli/program.ts';

/** The real program, by each command's words, with nothing run and nothing printed. */
export function dryProgram() {
  const program = createProgram();
  const commands = new Map([['firebreak', program]]);
  const seen = { output: '', ran: '' };
  const keep = (text) => (seen.output += text);
  for (const [words, command] of commands) {
    command.configureOutput({ writeOut: keep, writeErr: keep });
    if (command.commands.length === 0) command.action(() => void (seen.ran = words));
    for (const child of command.commands) commands.set(`${words} ${child.name()}`, child);
  }
  return { commands, seen, parse: (args) => program.parseAsync(args, { from: 'user' }) };
}
