import { setImmediate as nextTurn } from 'node:timers/promises';
import { z } from 'zod';
import { groupBy } from '../../batches.ts';
import { notOneOf } from '../../config/problems.ts';
import { digest } from '../../digest.ts';
import { InputError } from '../../errors.ts';
import { declared } from '../../names.ts';
import type { IncidentFacts } from '../../plugin/action.ts';
import { statedGone } from '../../store/dispositions.ts';
import { spanKey } from '../../store/writes.ts';
import { effectId, type KnownWrite } from '../effect.ts';
import { type Review, reviewOfAgents } from '../effects.ts';
import type { Services } from '../services.ts';
import { type ListedWrite, WindowWrites } from '../window-writes.ts';
import { type Choice, choose } from './choice.ts';
import { type Sum, sumsOf } from './sums.ts';
import { complaintsAbout, reverseOf, undoingOf } from './undoing.ts';

const WRITES_PER_TURN = 200;

export const ReversalSelection = z.object({
  ids: z.array(z.string()).default([]),
  /** Only certain repeats, and never the last write of an identity. */
  repeats: z.boolean().default(false),
  tool: z.string().optional(),
  /** Send again a reversal that may have been sent, if it does not read back as undone. */
  again: z.boolean().default(false),
});
export type ReversalSelection = z.infer<typeof ReversalSelection>;

/** One reversal, as it is approved. */
export const PlannedReversal = z.object({
  target: z.string(),
  tool: z.string(),
  span: z.string(),
  keeps: z.string().nullable(),
  does: z.enum(['send', 'read-back']),
  /** How often it had been tried when this was planned. One that has been tried since is left alone. */
  attempts: z.int(),
});
export type PlannedReversal = z.infer<typeof PlannedReversal>;

export interface ReversalPlan {
  /** What an approval names. */
  digest: string;
  reversals: PlannedReversal[];
  /** What would be sent, for each tool. */
  tools: { tool: string; writes: number; sums: Sum[]; isReadBack: boolean }[];
  /** The selected writes that are left as they are. `isOpen`: they may well need reversing. */
  left: { why: string; isOpen: boolean; effects: string[] }[];
  review: Pick<Review, 'totals' | 'missing'>;
}

export async function planReversal(
  services: Services,
  incident: IncidentFacts,
  agents: readonly string[],
  { again, ...selection }: ReversalSelection,
): Promise<ReversalPlan> {
  const { ids, repeats, tool } = selection;
  const { tools } = services.project.config;
  if (ids.length === 0 && !repeats) throw new InputError('Say which writes: give their ids, or --repeats.');
  if (tool !== undefined && !declared(tools, tool))
    throw new InputError(`The request ${notOneOf('tool', tool, Object.keys(tools))}`);
  const selected: ListedWrite[] = [];
  const onSelected = (write: ListedWrite): number => selected.push(write);
  const { totals, missing } = await reviewOfAgents(services, incident, agents, {
    ...selection,
    most: 0,
    onSelected,
  });
  if (selected.length < new Set(ids).size)
    throw new InputError(
      'Not every id is of a write that is selected. `firebreak incident effects` lists them.',
    );

  const writes = await WindowWrites.open(services, incident);
  const chosen: [ListedWrite, Choice][] = [];
  for (const [name, its] of groupBy(selected, ({ event }) => event.name)) {
    const firsts = await writes.at(name, repeats ? its.flatMap(({ first }) => first ?? []) : []);
    const gone = await statedGone(
      services.store,
      [...firsts.keys(), ...its.map(({ event }) => spanKey(event))].map(effectId),
    );
    const check = sendChecker(services, incident, name);
    for (const [write, choice] of choose(its, { asRepeats: repeats, again, firsts, statedGone: gone }))
      if (
        chosen.push([write, choice.does === 'send' ? check(write, choice.keeps) : choice]) %
          WRITES_PER_TURN ===
        0
      )
        await nextTurn();
  }
  return { ...planOf(services, chosen), review: { totals, missing } };
}

/** Whether a write can be reversed by its tool's `reverse`, alone and provably. */
function sendChecker(
  services: Services,
  incident: IncidentFacts,
  tool: string,
): (write: KnownWrite, keeps: KnownWrite | undefined) => Choice {
  const [complaint] = complaintsAbout(services, tool);
  const taken = new Set<string>();
  return (write, keeps) => {
    try {
      if (complaint) throw new InputError(complaint);
      const marksOf = (one: KnownWrite): string[] => {
        const { request, check } = undoingOf(services, incident, one);
        return [one.target, request, ...(check === undefined ? [] : [check])];
      };
      const [marks, kept] = [marksOf(write), keeps ? ofKeeper(() => marksOf(keeps)) : []];
      if (marks.some((mark) => taken.has(mark) || kept.includes(mark)))
        throw new InputError(
          'Its `reverse` or `verify` would be the same as for another write. Have each name $(result.id).',
        );
      for (const mark of marks) taken.add(mark);
      return { does: 'send', keeps };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return { does: 'leave', why: error.message, isOpen: true };
    }
  };
}

function ofKeeper<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`The write that is to stay cannot be checked. ${error.message}`);
  }
}

function planOf(services: Services, chosen: [ListedWrite, Choice][]): Omit<ReversalPlan, 'review'> {
  const reversals = chosen.flatMap(([{ target, event, reversal }, choice]): PlannedReversal[] => {
    if (choice.does === 'leave') return [];
    const keeps = choice.does === 'send' && choice.keeps ? spanKey(choice.keeps.event) : null;
    return [
      {
        target,
        tool: event.name,
        span: spanKey(event),
        keeps,
        does: choice.does,
        attempts: reversal?.attempts ?? 0,
      },
    ];
  });
  const sent = chosen.flatMap(([{ event }, { does }]) => (does === 'send' ? [event] : []));
  const tools = [...groupBy(sent, ({ name }) => name)].map(([tool, events]) => ({
    tool,
    writes: events.length,
    sums: sumsOf(declared(services.project.config.tools, tool), events),
    isReadBack: reverseOf(services, tool)?.verify !== undefined,
  }));
  const leaving = chosen.flatMap(([{ effect }, choice]) =>
    choice.does === 'leave' ? [{ ...choice, id: effect.id }] : [],
  );
  const left = [...groupBy(leaving, ({ why }) => why)].map(([why, all]) => ({
    why,
    isOpen: all.some(({ isOpen }) => isOpen),
    effects: all.map(({ id }) => id),
  }));
  return { digest: digest([reversals, tools]).slice(0, 12), reversals, tools, left };
}
