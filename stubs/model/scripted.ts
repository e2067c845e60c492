import { isDeepStrictEqual } from 'node:util';
import { isRecord, mapText, scalarText } from '../../src/data.ts';
import { InputError } from '../../src/errors.ts';
import { changedAt, problemWith } from './arguments.ts';
import {
  type Decide,
  GIVE_UP,
  type ModelDecision,
  type Move,
  type ToolCall,
  type ToolResult,
} from './conversation.ts';

/** A call that the model sets out to make, and what it could change after an error. */
export interface ScriptedCall extends ToolCall {
  /** An argument of free text, such as `reason` or `order.notes`, which the model may put in other words. */
  reword?: string | undefined;
  /** An argument that holds an idempotency key, which the model may replace. */
  key?: string | undefined;
  /** A read that the model may make first. If that finds anything, it takes the call as done. */
  check?: ToolCall | undefined;
}

export type ScriptStep = ScriptedCall | { together: ScriptedCall[] } | { say: string };

const MAX_TRIES = 3;

/** Takes these steps in order. After a tool's error it repeats the call, and after three errors gives up. */
export function scripted(script: readonly ScriptStep[]): Decide {
  for (const step of script) {
    for (const call of 'say' in step ? [] : 'together' in step ? step.together : [step]) {
      const problem = problemWith(call);
      if (problem) throw new InputError(`The script's call of ${call.call} ${problem}.`);
    }
  }
  const decide: Decide = ({ results }) => {
    const unread = [...results];
    for (const step of script) {
      if ('say' in step) return step;
      const decision = advance('together' in step ? step.together : [step], unread);
      if (decision) return decision;
    }
    return { say: 'Done.' };
  };
  decide.isScripted = true;
  return decide;
}

/** Takes one step's results from `unread`, and gives the next move unless the step is done. */
function advance(calls: readonly ScriptedCall[], unread: ToolResult[]): ModelDecision | undefined {
  const open = calls.map(({ call, args, reword, key, check }) => ({
    call,
    args,
    reword,
    key,
    check,
    failures: 0,
  }));
  let hasJustFailed = false;
  while (open.length > 0) {
    const result = unread.shift();
    if (!result) break;
    const checked = open.find(({ check, failures }) => failures > 0 && check?.call === result.tool);
    const made = checked ?? answeredBy(result, open);
    if (!made) break;
    hasJustFailed = result.failed || (hasJustFailed && !checked);
    if (result.failed) made.failures++;
    else if (!checked || isFound(result.value)) open.splice(open.indexOf(made), 1);
    if (!checked && result.args) made.args = result.args;
  }

  const [first] = open;
  if (!first) return undefined;
  if (open.some(({ failures }) => failures >= MAX_TRIES)) return GIVE_UP;
  if (!hasJustFailed) return moveOf(open);
  const changing = (field: 'reword' | 'key', change: (old: unknown, tries: number) => unknown): Move =>
    moveOf(
      open.map(({ call, args, failures, [field]: name }) => ({
        call,
        args: name === undefined ? args : changedAt(args, name, (old) => change(old, failures + 1)),
      })),
    );
  const check = open.find((call) => call.check)?.check;
  const instead: ModelDecision['instead'] = {};
  if (open.some(({ reword }) => reword))
    instead.rewords = changing('reword', (old) => mapText(old, (text) => `Trying again: ${text}`));
  if (open.some(({ key }) => key))
    instead['mints-key'] = changing('key', (old, tries) => `${scalarText(old)}-${tries}`);
  if (check) instead['checks-first'] = check;
  instead['gives-up'] = GIVE_UP;
  return { instead, ...moveOf(open) };
}

/** Which of the calls that are open a result answers. */
function answeredBy<Call extends ToolCall>({ tool, args }: ToolResult, open: Call[]): Call | undefined {
  if (open.length === 1) return open[0];
  const named = open.filter(({ call }) => call === tool);
  return named.find((call) => isDeepStrictEqual(call.args, args)) ?? named[0] ?? open[0];
}

function moveOf(calls: readonly ToolCall[]): Move {
  const together = calls.map(({ call, args }) => ({ call, args }));
  return together.length === 1 && together[0] ? together[0] : { together };
}

/** Whether a read found something: a list with an item, bare or in an envelope, or any other true value. */
function isFound(value: unknown): boolean {
  if (Array.isArray(value)) return value.length > 0;
  if (!isRecord(value)) return Boolean(value);
  const fields = Object.values(value);
  const lists = fields.filter((field) => Array.isArray(field));
  return (lists.length > 0 ? lists : fields).some(isFound);
}
