// A case's life in the store: candidate, then confirmed or rejected. Only a purge withdraws one.
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { Config } from '../config/config.ts';
import { ConflictError, InputError, NotFoundError } from '../errors.ts';
import { canonical } from '../digest.ts';
import type { Keyring } from '../policy/keyring.ts';
import { audit } from '../store/audit.ts';
import type { CaseRow, CaseState } from '../store/case-tables.ts';
import { putCase, readCaseRow } from '../store/cases.ts';
import type { Store, Writing } from '../store/database.ts';
import { type Amendment, Case, type Replay, agentOrScenarioOf } from './case.ts';
import { amended, defaultExpectation } from './drafts.ts';
import { pseudonymsIn, rekeyed } from './rekey.ts';

/** What could be an id, a name or an address in a sentence. */
const WORD = /[\p{L}\p{N}](?:[\p{L}\p{N}_@.+-]*[\p{L}\p{N}])?/gu;

/** The key is erased with the case, and after that nothing ties a pinned copy to anyone. */
const Body = z.object({ key: z.string(), case: Case });
type Body = z.infer<typeof Body>;

/** A case with nothing private in it. A withdrawn one has only its id and times. */
export interface CaseSummary extends Partial<Pick<Case, 'slice' | 'failureClass' | 'sensitivity'>> {
  id: string;
  state: CaseState;
  kind?: Case['run']['kind'];
  /** The agent or the scenario. */
  runs?: string;
  createdAt: number;
  decidedBy: string | null;
}

export interface CaseReview {
  reviewer: string;
  amendment: Amendment;
  input?: Replay['input'];
  /** The amendment applies to the default expectation, and not to the case's own. */
  reset?: boolean | undefined;
}

/** Files a candidate. A case that is there already stays as it is. */
export async function fileCase(
  tx: Writing,
  draft: Case,
  actor: string,
): Promise<CaseSummary & { isNew: boolean }> {
  const earlier = await readCaseRow(tx, draft.id);
  if (earlier) return { ...summaryOf(earlier), isNew: false };
  const row: CaseRow = {
    id: draft.id,
    state: 'candidate',
    body: JSON.stringify({ key: randomBytes(32).toString('hex'), case: draft } satisfies Body),
    created_at: Date.now(),
    decided_by: null,
    decided_at: null,
  };
  const { trace } = draft.evidence;
  await putCase(tx, row, [...(trace ? [trace] : []), ...pseudonymsIn(draft.run)]);
  await audit(tx, { actor, action: 'cases.add', object: draft.id });
  return { ...summaryOf(row), isNew: true };
}

/** Refuses to let someone believe that adding a case again has changed it, which only a reviewer can do. */
export async function checkAgreesWithFiled(
  store: Store,
  config: Config,
  id: string,
  amendment: Amendment,
): Promise<void> {
  const row = await readCaseRow(store, id);
  const filed = row && bodyOf(row)?.case;
  if (filed && canonical(amended(config, filed, amendment)) !== canonical(filed))
    throw new ConflictError(
      `${id} was added before, and says otherwise. Nothing was added. A reviewer corrects it by giving these flags to \`firebreak dataset confirm ${id}\`.`,
    );
}

/** Confirms a case, with the reviewer's changes. Confirming it again is how a confirmed case is corrected. */
export async function confirmCase(
  tx: Writing,
  { config, keyring }: { config: Config; keyring: Keyring },
  id: string,
  { reviewer, amendment, input, reset }: CaseReview,
): Promise<CaseSummary> {
  const { row, body } = await openCase(tx, id);
  const expect = reset ? defaultExpectation(body.case.run.kind) : body.case.expect;
  const confirmed = amended(config, { ...body.case, expect }, amendment);
  const links: string[] = [];
  if (input) {
    if (confirmed.run.kind !== 'replay')
      throw new InputError(
        `${id} runs a scenario, which has its own input. Only a trace's case takes input text.`,
      );
    const recorded = new Set(pseudonymsIn(confirmed.run.recording));
    const hide = (text: string): string | undefined => {
      const pseudonyms = keyring.allPseudonyms(text);
      // Any word may be someone's id, so a purge of that word must find the case.
      links.push(...pseudonyms);
      return pseudonyms.find((pseudonym) => recorded.has(pseudonym));
    };
    const fields = Object.entries(input).map(([field, text]) => [
      field,
      hide(text) ?? text.replaceAll(WORD, (word) => hide(word) ?? word),
    ]);
    confirmed.run = { ...confirmed.run, input: Object.fromEntries(fields) };
  }
  const changed = { ...row, body: JSON.stringify({ ...body, case: confirmed } satisfies Body) };
  return decide(tx, changed, 'confirmed', reviewer, [...links, ...pseudonymsIn(input ?? {})]);
}

/** Turns a candidate down, or retires a confirmed case from the next version. */
export async function rejectCase(tx: Writing, id: string, reviewer: string): Promise<CaseSummary> {
  return decide(tx, (await openCase(tx, id)).row, 'rejected', reviewer, []);
}

/** A case as it was filed, with the store's own pseudonyms, and as it is pinned and run. */
export async function readCase(
  store: Store,
  id: string,
): Promise<{ summary: CaseSummary; filed: Case; pinned: Case }> {
  const { row, body } = await openCase(store, id);
  return { summary: summaryOf(row), filed: body.case, pinned: rekeyed(body.case, body.key) };
}

export function summaryOf(row: CaseRow): CaseSummary {
  const one = bodyOf(row)?.case;
  return {
    id: row.id,
    state: row.state,
    ...(one && {
      slice: one.slice,
      failureClass: one.failureClass,
      sensitivity: one.sensitivity,
      kind: one.run.kind,
      runs: agentOrScenarioOf(one),
    }),
    createdAt: row.created_at,
    decidedBy: row.decided_by,
  };
}

async function decide(
  tx: Writing,
  row: CaseRow,
  state: 'confirmed' | 'rejected',
  reviewer: string,
  links: readonly string[],
): Promise<CaseSummary> {
  const decided = { ...row, state, decided_by: reviewer, decided_at: Date.now() };
  await putCase(tx, decided, links);
  const action = state === 'confirmed' ? 'cases.confirm' : 'cases.reject';
  await audit(tx, { actor: reviewer, action, object: row.id });
  return summaryOf(decided);
}

async function openCase(store: Store, id: string): Promise<{ row: CaseRow; body: Body }> {
  const row = await readCaseRow(store, id);
  if (!row) throw new NotFoundError(`There is no case ${id}. \`firebreak dataset list\` shows the ids.`);
  const body = bodyOf(row);
  if (!body) throw new ConflictError(`A purge withdrew ${id}, and nothing of it is left.`);
  return { row, body };
}

function bodyOf({ body }: CaseRow): Body | undefined {
  return body === null ? undefined : Body.parse(JSON.parse(body));
}
