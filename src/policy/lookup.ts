import type { TraceEvent } from './event.ts';
import type { Pseudonymizer } from './keyring.ts';
import { declared } from '../names.ts';
import { highestSensitivity, type Policy, type ToolPolicy } from './policy.ts';
import type { FieldTypes } from './value-types.ts';

/** Stands for a name that nobody gave, or an undeclared one when there is no key to make a pseudonym with. */
export const UNDECLARED = 'undeclared';

/** The name of a call through the gateway that the policy does not name, and that its protocol says is a read. */
export const UNDECLARED_READ = 'undeclared read';

const MAX_REMEMBERED = 1000;
const SNAPSHOT_DATE = /[-@]20\d\d-?[01]\d-?[0-3]\d$/;

/** What the policy says of one kind of call: its names as they are stored, and the fields that it may keep. */
export interface Rules extends Pick<TraceEvent, 'kind' | 'agent' | 'name' | 'effect' | 'sensitivity'> {
  tool: ToolPolicy | undefined;
  args: FieldTypes;
  result: FieldTypes;
}

/** Looks calls up in the policy. Names are values too, so an undeclared one becomes a pseudonym. */
export class PolicyLookup {
  readonly keys: Pseudonymizer;
  readonly #policy: Policy;
  readonly #agent: string | undefined;
  readonly #remembered = new Map<string, Rules[]>();

  /** @param agent A name that an operator gave. It is used for every call, declared or not. */
  constructor(policy: Policy, keys: Pseudonymizer, agent: string | undefined) {
    this.keys = keys;
    this.#policy = policy;
    this.#agent = agent;
  }

  rulesFor(kind: Rules['kind'], name: string, claimedAgent = UNDECLARED): Rules {
    const agent = this.#agent ?? claimedAgent;
    const key = this.#agent === undefined ? `${agent.length} ${agent}${name}` : name;
    const known = this.#remembered.get(key) ?? [];
    for (const rules of known) if (rules.kind === kind) return rules;
    if (this.#remembered.size >= MAX_REMEMBERED) this.#remembered.clear();
    const rules = this.#lookUp(kind, name, agent);
    this.#remembered.set(key, [...known, rules]);
    return rules;
  }

  #lookUp(kind: Rules['kind'], name: string, agentName: string): Rules {
    const { agents, tools, models, stages } = this.#policy;
    const agentPolicy = declared(agents, agentName);
    const agent = this.#shown(agentName, agentPolicy !== undefined || agentName === this.#agent);
    const tool = kind === 'tool' ? declared(tools, name) : undefined;
    const sensitivity = highestSensitivity([agentPolicy?.sensitivity, tool?.sensitivity]);
    const rules = (stored: string, args: FieldTypes = {}, result: FieldTypes = {}): Rules => {
      const effect = kind === 'tool' ? (tool?.effect ?? 'write') : undefined;
      return { kind, agent, name: stored, effect, sensitivity, tool, args, result };
    };
    switch (kind) {
      case 'run':
        return rules(agent, agentPolicy?.input, agentPolicy?.output);
      case 'model':
        return rules(
          this.#shown(name, models.includes(name) || models.includes(name.replace(SNAPSHOT_DATE, ''))),
        );
      case 'tool':
        if (!tool && name === UNDECLARED_READ) return { ...rules(name), effect: 'read' };
        return rules(this.#shown(name, tool !== undefined), tool?.args, tool?.result);
      case 'stage':
        return rules(this.#shown(name, stages.includes(name)));
    }
  }

  #shown(name: string, isDeclared: boolean): string {
    return isDeclared || name === UNDECLARED ? name : (this.keys.pseudonym(name) ?? UNDECLARED);
  }
}
