import { CONNECTOR_KINDS } from '../config/connectors.ts';
import type { Project } from '../config/project.ts';
import { InputError } from '../errors.ts';
import { suggest } from '../names.ts';
import type { Action, StepContext } from './action.ts';
import type { Kinds } from './kinds.ts';

/** The actions and connectors that one project has. */
export class Plugins {
  readonly #project: Project;
  readonly #actions = new Map<string, Action>();
  readonly connect: StepContext['connect'];

  constructor(project: Project, shipped: readonly Action[], connect: StepContext['connect']) {
    this.#project = project;
    this.connect = connect;
    for (const action of shipped) this.#actions.set(action.name, action);
  }

  get actionNames(): string[] {
    return [...this.#actions.keys()];
  }

  /** A missing action has no traits, and throws the cause from plan, apply and verify. */
  action(name: string): Action {
    const fail = async (): Promise<never> => {
      throw new InputError(`There is no action "${name}". ${suggest(name, this.actionNames)}`);
    };
    return this.#actions.get(name) ?? { name, plan: fail, apply: fail, verify: fail };
  }

  connectorNames(kind: keyof Kinds): string[] {
    const types: readonly string[] = kind === 'expiring' ? ['backups'] : CONNECTOR_KINDS[kind];
    return Object.entries(this.#project.config.connectors).flatMap(([name, { type }]) =>
      types.includes(type) ? [name] : [],
    );
  }
}
