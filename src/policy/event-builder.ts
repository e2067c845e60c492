import { type Code, EVENT_VERSION, PLAIN_VERSION, type TraceEvent } from './event.ts';
import { storedIdentity } from './identity.ts';
import { keepingPseudonyms, type Pseudonymizer } from './keyring.ts';
import { declared } from './names.ts';
import { type Effect, highestSensitivity, type Policy, policyDigest, type ToolPolicy } from './policy.ts';
import { declaredPaths, project, type Projection } from './projection.ts';
import type { FieldTypes } from './value-types.ts';

/** Stands for an undeclared name when there is no key to make a pseudonym with. */
const UNDECLARED = 'undeclared';

/** A call as it begins, raw. */
export interface RawCall {
  kind: TraceEvent['kind'];
  name: string;
  args?: unknown;
  workId?: string | undefined;
  promptVersion?: string | undefined;
}

/** A call with nothing raw left in it. */
export type ProjectedCall = Pick<
  TraceEvent,
  'kind' | 'agent' | 'name' | 'effect' | 'identity' | 'work_id' | 'prompt_version' | 'sensitivity'
> & { args: Projection; resultTypes: FieldTypes };

/** Where a span sits in its trace, and how it ended. */
export type Envelope = Pick<
  TraceEvent,
  | 'trace_id'
  | 'span_id'
  | 'parent_id'
  | 'seq'
  | 'started_at'
  | 'duration_ms'
  | 'code'
  | 'retry_count'
  | 'refused'
>;

/** The only place where events are made. They are built up from the policy, never scrubbed down from data. */
export class EventBuilder {
  readonly #policy: Policy;
  readonly #digest: string;
  readonly #keys: Pseudonymizer;
  readonly #agent: string | undefined;

  /** @param agent A name that an operator gave, which is kept even if the policy does not declare it. */
  constructor(policy: Policy, keys: Pseudonymizer, agent?: string) {
    this.#policy = policy;
    this.#digest = policyDigest(policy);
    this.#keys = keys;
    this.#agent = agent;
  }

  tool(name: string): ToolPolicy | undefined {
    return declared(this.#policy.tools, name);
  }

  /** An undeclared tool is a write. */
  effectOf(tool: string): Effect {
    return this.tool(tool)?.effect ?? 'write';
  }

  /** How a tool call ended, given that it returned: some tools report failure in their text. */
  codeOfResult(tool: string, result: unknown): Code {
    return typeof result === 'string' && this.tool(tool)?.failsWhen?.test(result) ? 'failed' : 'ok';
  }

  /** A prompt or release version in the form in which it is stored. */
  version(version: string | undefined): string | undefined {
    return version === undefined || PLAIN_VERSION.test(version) ? version : this.#keys.pseudonym(version);
  }

  /** Projects a call before it runs, since a tool may change its arguments. */
  begin(call: RawCall): ProjectedCall {
    const { args, result, tool, ...names } = this.#rulesFor(call, this.#agent ?? UNDECLARED, this.#keys);
    return {
      ...names,
      identity: tool?.effect === 'write' ? storedIdentity(tool, call.args, this.#keys) : undefined,
      work_id: call.workId === undefined ? undefined : this.#keys.pseudonym(call.workId),
      prompt_version: this.version(call.promptVersion),
      args: project(args, call.args, this.#keys),
      resultTypes: result,
    };
  }

  finish({ args, resultTypes, ...call }: ProjectedCall, envelope: Envelope, rawResult: unknown): TraceEvent {
    const result = project(resultTypes, rawResult, this.#keys);
    return { v: EVENT_VERSION, ...envelope, ...call, ...payload(args, result), policy: this.#digest };
  }

  /** Holds an event that was built elsewhere to this policy too, so that a sender cannot widen it. */
  admit(event: TraceEvent): TraceEvent {
    const keys = keepingPseudonyms(this.#keys);
    const { args, result, tool: _tool, ...names } = this.#rulesFor(event, this.#agent ?? event.agent, keys);
    const again = (side: 'args' | 'result', types: FieldTypes): Projection => {
      const now = project(types, event[side], keys);
      const before = event.dropped.length === 0 ? [] : declaredPaths(types);
      return {
        values: now.values,
        dropped: [
          ...new Set([...before.filter((path) => event.dropped.includes(`${side}.${path}`)), ...now.dropped]),
        ],
        undeclared: now.undeclared + event[`undeclared_${side}`],
      };
    };
    return {
      ...event,
      ...names,
      ...payload(again('args', args), again('result', result)),
      sensitivity: highestSensitivity([event.sensitivity, names.sensitivity]),
    };
  }

  #rulesFor({ kind, name }: Pick<RawCall, 'kind' | 'name'>, agentName: string, keys: Pseudonymizer): Rules {
    const hide = (text: string): string =>
      text === UNDECLARED ? text : (keys.pseudonym(text) ?? UNDECLARED);
    const agentPolicy = declared(this.#policy.agents, agentName);
    const agent = agentPolicy || agentName === this.#agent ? agentName : hide(agentName);
    const tool = kind === 'tool' ? this.tool(name) : undefined;
    const shared = {
      kind,
      agent,
      sensitivity: highestSensitivity([agentPolicy?.sensitivity, tool?.sensitivity]),
    };
    switch (kind) {
      case 'run':
        return { ...shared, name: agent, args: agentPolicy?.input ?? {}, result: agentPolicy?.output ?? {} };
      case 'model':
        return {
          ...shared,
          name: this.#policy.models.includes(name) ? name : hide(name),
          args: {},
          result: {},
        };
      case 'tool':
        return {
          ...shared,
          tool,
          name: tool ? name : hide(name),
          effect: this.effectOf(name),
          args: tool?.args ?? {},
          result: tool?.result ?? {},
        };
    }
  }
}

interface Rules extends Pick<TraceEvent, 'kind' | 'agent' | 'name' | 'effect' | 'sensitivity'> {
  tool?: ToolPolicy | undefined;
  args: FieldTypes;
  result: FieldTypes;
}

function payload(
  args: Projection,
  result: Projection,
): Pick<TraceEvent, 'args' | 'result' | 'dropped' | 'undeclared_args' | 'undeclared_result'> {
  return {
    args: args.values,
    result: result.values,
    dropped: [
      ...args.dropped.map((path) => `args.${path}`),
      ...result.dropped.map((path) => `result.${path}`),
    ],
    undeclared_args: args.undeclared,
    undeclared_result: result.undeclared,
  };
}
