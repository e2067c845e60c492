import { sha256 } from '../digest.ts';
import {
  type Code,
  EVENT_VERSION,
  MAX_ASKED_TOOLS,
  MAX_TOKENS,
  PLAIN_VERSION,
  type TraceEvent,
  type Wire,
} from './event.ts';
import { storedIdentity } from './identity.ts';
import { keepingPseudonyms, type Pseudonymizer } from './keyring.ts';
import { declared } from '../names.ts';
import { type Effect, highestSensitivity, type Policy, policyDigest, type ToolPolicy } from './policy.ts';
import { declaredPaths, project, type Projection } from './projection.ts';
import { codeOfResult, type ResultFacts } from './returned-failure.ts';
import { PolicyLookup, type Rules } from './lookup.ts';
import type { FieldTypes } from './value-types.ts';

const MAX_RECORDERS = 100;

/** In place of arguments or a result that a vendor's trace does not hold. */
export const NOT_CAPTURED = Symbol('not captured');

/** A call as it begins, raw. */
export interface RawCall {
  kind: TraceEvent['kind'];
  name: string;
  /** The agent that the call says it belongs to. An operator's word outranks it. */
  agent?: string | undefined;
  args?: unknown;
  workId?: string | undefined;
  promptVersion?: string | undefined;
}

/** What is noted of a model's answer, raw. */
export interface RawAnswer {
  wire?: Wire | undefined;
  model?: unknown;
  asked?: readonly unknown[] | undefined;
  inputTokens?: unknown;
  outputTokens?: unknown;
}

/** What every call of one run shares. */
export type Job = Pick<TraceEvent, 'work_id' | 'second_work_id' | 'prompt_version'>;

/** A call with nothing raw left in it. */
export interface ProjectedCall {
  rules: Rules;
  job: Job;
  identity: string | undefined;
  secondIdentity?: string | undefined;
  args: Projection;
}

/** Where a span sits in its trace. */
export type SpanPosition = Pick<
  TraceEvent,
  | 'trace_id'
  | 'span_id'
  | 'parent_id'
  | 'seq'
  | 'started_at'
  | 'imported'
  | 'parallel'
  | 'unplaced'
  | 'recorder'
  | 'call_id'
  | 'opening'
  | 'asks_write'
  | 'like_call'
  | 'proxied'
>;

/** How a span ended. */
export type SpanOutcome = Pick<
  TraceEvent,
  | 'duration_ms'
  | 'code'
  | 'retry_count'
  | 'refused'
  | 'earlier'
  | 'unfinished'
  | 'returned_failure'
  | 'span_count'
  | 'stream'
  | 'http_status'
  | 'input_required'
>;

type Answer = Pick<TraceEvent, 'wire' | 'model_version' | 'asked' | 'input_tokens' | 'output_tokens'>;

/** The only place where events are made. They are built up from the policy, never scrubbed down from data. */
export class EventBuilder {
  readonly #policy: Policy;
  readonly #digest: string;
  readonly #raw: PolicyLookup;
  /** For what was projected before, whose pseudonyms stay as they are. */
  readonly #projected: PolicyLookup;
  readonly #recorders = new Map<string, string>();

  /** @param agent A name that an operator gave, which is kept even if the policy does not declare it. */
  constructor(policy: Policy, keys: Pseudonymizer, agent?: string) {
    this.#policy = policy;
    this.#digest = policyDigest(policy);
    this.#raw = new PolicyLookup(policy, keys, agent);
    this.#projected = new PolicyLookup(policy, keepingPseudonyms(keys), agent);
  }

  tool(name: string): ToolPolicy | undefined {
    return declared(this.#policy.tools, name);
  }

  /** An undeclared tool is a write. */
  effectOf(tool: string): Effect {
    return this.tool(tool)?.effect ?? 'write';
  }

  rulesFor(kind: RawCall['kind'], name: string): Rules {
    return this.#raw.rulesFor(kind, name);
  }

  /** How a tool call ended, given that it returned. */
  codeOfResult(tool: string, result: unknown, reply?: ResultFacts): Code {
    return codeOfResult(this.tool(tool), result, reply);
  }

  /** The stored form of what made a span. A few recorders make all the spans of an import. */
  recorder(description: string): string {
    if (this.#recorders.size >= MAX_RECORDERS) this.#recorders.clear();
    const digest = this.#recorders.get(description) ?? sha256(description).slice(0, 8);
    this.#recorders.set(description, digest);
    return digest;
  }

  /** A prompt or release version in the form in which it is stored. */
  version(version: string | undefined): string | undefined {
    return version === undefined || PLAIN_VERSION.test(version) ? version : this.#raw.keys.pseudonym(version);
  }

  /** 64 hex digits that stand for a vendor's id, which could be an e-mail address. Nothing without a key. */
  hiddenId(id: string): string | undefined {
    const pseudonym = this.#raw.keys.pseudonym(id);
    return pseudonym && sha256(pseudonym);
  }

  job({ workId, promptVersion }: Pick<RawCall, 'workId' | 'promptVersion'>): Job {
    return {
      work_id: workId === undefined ? undefined : this.#raw.keys.pseudonym(workId),
      second_work_id: workId === undefined ? undefined : this.#raw.keys.second?.pseudonym(workId),
      prompt_version: this.version(promptVersion),
    };
  }

  /** Projects a call before it runs, since a tool may change its arguments. */
  begin(call: RawCall, job = this.job(call)): ProjectedCall {
    const { keys } = this.#raw;
    const rules = this.#raw.rulesFor(call.kind, call.name, call.agent);
    const { tool } = rules;
    const hasIdentity = tool?.effect === 'write' && call.args !== NOT_CAPTURED;
    const args = projectSide(rules.args, call.args, keys);
    const identity = hasIdentity ? storedIdentity(tool, call.args, keys, args.values) : undefined;
    const secondIdentity =
      hasIdentity && keys.second ? storedIdentity(tool, call.args, keys.second, {}) : undefined;
    return { rules, job, identity, secondIdentity, args };
  }

  finish(
    call: ProjectedCall,
    place: SpanPosition,
    outcome: SpanOutcome,
    result?: unknown,
    answer?: RawAnswer,
  ): TraceEvent {
    const kept = projectSide(call.rules.result, result, this.#raw.keys);
    return assemble(call, place, outcome, kept, answer && projectAnswer(answer, this.#raw), this.#digest);
  }

  /** Holds an event that was built elsewhere to this policy too, so that a sender cannot widen it. */
  admit(event: TraceEvent): TraceEvent {
    const lookup = this.#projected;
    const rules = lookup.rulesFor(event.echo ? 'tool' : event.kind, event.name, event.agent);
    const args = projectAgain(event, 'args', rules.args, lookup.keys);
    const result = projectAgain(event, 'result', rules.result, lookup.keys);
    const {
      wire,
      model_version: model,
      asked,
      input_tokens: inputTokens,
      output_tokens: outputTokens,
    } = event;
    const answer =
      event.kind === 'model'
        ? projectAnswer({ wire, model, asked, inputTokens, outputTokens }, lookup)
        : undefined;
    const call = { rules, job: event, identity: event.identity, secondIdentity: event.second_identity, args };
    const admitted = assemble(call, event, event, result, answer, event.policy);
    if (event.sensitivity !== rules.sensitivity)
      admitted.sensitivity = highestSensitivity([event.sensitivity, rules.sensitivity]);
    if (!event.echo) return admitted;
    const { effect = 'write', ...rest } = admitted;
    return { ...rest, kind: 'stage', echo: { of: event.echo.of, effect } };
  }
}

/** The path of a whole side in `Projection.dropped`. */
const WHOLE_SIDE = '';

function projectSide(types: FieldTypes, raw: unknown, keys: Pseudonymizer): Projection {
  return raw === NOT_CAPTURED
    ? { values: {}, dropped: [WHOLE_SIDE], undeclared: 0 }
    : project(types, raw, keys);
}

function projectAgain(
  event: TraceEvent,
  side: 'args' | 'result',
  types: FieldTypes,
  keys: Pseudonymizer,
): Projection {
  const now = project(types, event[side], keys);
  now.undeclared += side === 'args' ? event.undeclared_args : event.undeclared_result;
  if (event.dropped.length === 0) return now;
  const before = [WHOLE_SIDE, ...declaredPaths(types)].filter((path) =>
    event.dropped.includes(pathIn(side, path)),
  );
  return { ...now, dropped: [...new Set([...before, ...now.dropped])] };
}

function pathIn(side: 'args' | 'result', path: string): string {
  return path === WHOLE_SIDE ? side : `${side}.${path}`;
}

function projectAnswer(
  { wire, model, asked, inputTokens, outputTokens }: RawAnswer,
  lookup: PolicyLookup,
): Answer {
  return {
    wire,
    model_version: typeof model === 'string' ? lookup.rulesFor('model', model).name : undefined,
    asked: asked
      ?.filter((name) => typeof name === 'string')
      .slice(0, MAX_ASKED_TOOLS)
      .map((name) => lookup.rulesFor('tool', name).name),
    input_tokens: tokens(inputTokens),
    output_tokens: tokens(outputTokens),
  };
}

function tokens(count: unknown): number | undefined {
  return typeof count === 'number' && Number.isInteger(count) && count >= 0 && count <= MAX_TOKENS
    ? count
    : undefined;
}

// Every field is named, so that nothing rides in on a spread.
function assemble(
  { rules, job, identity, secondIdentity, args }: ProjectedCall,
  place: SpanPosition,
  outcome: SpanOutcome,
  result: Projection,
  answer: Answer | undefined,
  policy: string,
): TraceEvent {
  const dropped: string[] = [];
  for (const path of args.dropped) dropped.push(pathIn('args', path));
  for (const path of result.dropped) dropped.push(pathIn('result', path));
  const event: TraceEvent = {
    v: EVENT_VERSION,
    trace_id: place.trace_id,
    span_id: place.span_id,
    parent_id: place.parent_id,
    seq: place.seq,
    kind: rules.kind,
    agent: rules.agent,
    name: rules.name,
    started_at: place.started_at,
    duration_ms: outcome.duration_ms,
    code: outcome.code,
    retry_count: outcome.retry_count,
    effect: rules.effect,
    identity,
    work_id: job.work_id,
    prompt_version: job.prompt_version,
    args: args.values,
    result: result.values,
    dropped,
    undeclared_args: args.undeclared,
    undeclared_result: result.undeclared,
    policy,
    sensitivity: rules.sensitivity,
  };
  if (secondIdentity) event.second_identity = secondIdentity;
  if (job.second_work_id) event.second_work_id = job.second_work_id;
  if (outcome.refused) event.refused = outcome.refused;
  if (outcome.earlier) event.earlier = outcome.earlier;
  if (outcome.unfinished) event.unfinished = true;
  if (outcome.returned_failure) event.returned_failure = true;
  if (outcome.stream) event.stream = outcome.stream;
  if (outcome.http_status) event.http_status = outcome.http_status;
  if (outcome.input_required) event.input_required = true;
  if (place.proxied) event.proxied = { series: place.proxied.series, number: place.proxied.number };
  if (outcome.span_count) event.span_count = outcome.span_count;
  if (place.imported) event.imported = true;
  if (place.unplaced) event.unplaced = true;
  if (place.recorder) event.recorder = place.recorder;
  if (place.call_id) event.call_id = place.call_id;
  if (place.opening) event.opening = true;
  if (place.asks_write) event.asks_write = true;
  if (place.like_call) event.like_call = true;
  if (place.parallel) event.parallel = true;
  return answer ? Object.assign(event, answer) : event;
}
