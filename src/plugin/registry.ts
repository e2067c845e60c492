import { connectorUses } from '../config/config.ts';
import { choose, type Parsed, parseOrThrow, type Problem, problem } from '../config/problems.ts';
import { configMessages, type Project } from '../config/project.ts';
import { readSecret, Secret } from '../config/secrets.ts';
import { InputError } from '../errors.ts';
import { declared, suggest } from '../names.ts';
import { formatDuration } from '../wording.ts';
import type { Action } from './action.ts';
import type { Connector, Jobs } from './connector.ts';
import type { Definition } from './definitions.ts';
import type { Declaration, Kind, Kinds } from './kinds.ts';
import { validate, validateNow } from './schemas.ts';

/** No start waits longer for a plug-in. One that takes longer is registered when it has loaded. */
const LOAD_WAIT_MS = 5000;

/** The actions and connectors that one project has: the shipped ones and, after `load`, those of its `plugins`. */
export class Plugins {
  readonly #project: Project;
  readonly #shipped: ReadonlySet<Definition>;
  readonly #actions = new Map<string, Action>();
  readonly #types = new Map<string, Connector>();
  /** By the connector's name in `firebreak.yaml`. */
  readonly #settings = new Map<string, Parsed<unknown>>();
  /** By the plug-in's place in `plugins`. */
  readonly #complaints: string[][] = [];

  /** @throws InputError for each mistake in `firebreak.yaml` that no plug-in could explain. */
  constructor(project: Project, shipped: readonly Definition[]) {
    this.#project = project;
    this.#shipped = new Set(shipped);
    for (const definition of shipped) this.#register(definition);
    for (const [name, { type, ...typed }] of Object.entries(project.config.connectors)) {
      const schema = this.#types.get(type)?.settings;
      if (schema) this.#settings.set(name, validateNow(schema, typed, ['connectors', name]));
    }
    const problems = this.#connectorProblems(project.config.plugins.length === 0);
    if (problems.length > 0) throw new InputError(configMessages(project, problems).join('\n'));
  }

  /** Never rejects: what is wrong with a plug-in is in `problems`, and fails only what uses it. */
  async load(): Promise<this> {
    const { root, config } = this.#project;
    if (config.plugins.length === 0) return this;
    const { loadPlugin } = await import('./load.ts');
    const loading = config.plugins.map(async (entry, index) => {
      this.#complaints[index] = [`had not loaded after ${formatDuration(LOAD_WAIT_MS)}`];
      const { definitions, complaints } = await loadPlugin(entry, root);
      this.#complaints[index] = [...complaints, ...definitions.flatMap((one) => this.#register(one))];
      await Promise.all(definitions.map((one) => this.#readSettings(one)));
    });
    let timer: NodeJS.Timeout | undefined;
    await Promise.race([
      Promise.all(loading),
      new Promise((resolve) => (timer = setTimeout(resolve, LOAD_WAIT_MS))),
    ]);
    clearTimeout(timer);
    return this;
  }

  /** What is wrong with the plug-ins and their connectors, each with its line in `firebreak.yaml`. */
  problems(): string[] {
    return configMessages(this.#project, [...this.#loadProblems(), ...this.#connectorProblems(true)]);
  }

  get actionNames(): string[] {
    return [...this.#actions.keys()];
  }

  /** A missing action has no traits, and throws the cause from plan, apply and verify. */
  action(name: string): Action {
    const fail = async (): Promise<never> => {
      throw new InputError(`There is no action "${name}". ${this.#whyMissing(name, this.actionNames)}`);
    };
    return this.#actions.get(name) ?? { name, plan: fail, apply: fail, verify: fail };
  }

  isShippedAction(name: string): boolean {
    return this.#shipped.has(this.action(name));
  }

  isShippedConnector(name: string): boolean {
    const connector = this.#typeOf(name);
    return connector !== undefined && this.#shipped.has(connector);
  }

  /** Whether the connector with this name in `firebreak.yaml` does this job. */
  does(kind: Kind, name: string): boolean {
    return this.#typeOf(name)?.[kind] !== undefined;
  }

  /** Those that do this job, and those that may, since their plug-in is not loaded. */
  connectorNames(kind: Kind): string[] {
    return Object.keys(this.#project.config.connectors).filter(
      (name) => !this.#typeOf(name) || this.does(kind, name),
    );
  }

  /** The connector with this name in `firebreak.yaml`, for one kind of job. */
  connect<Job extends Kind>(kind: Job, name: string): Kinds[Job] {
    const type = declared(this.#project.config.connectors, name)?.type;
    const jobs: Jobs | undefined = this.#typeOf(name);
    const settings = this.#settings.get(name);
    if (type !== undefined && !(jobs && settings))
      throw new InputError(
        `${name} has the unknown type "${type}". ${this.#whyMissing(type, [...this.#types.keys()])}`,
      );
    if (settings?.ok === false) throw new InputError(`In firebreak.yaml, ${settings.problems[0]?.message}`);
    const open: Jobs[Job] = jobs?.[kind];
    if (open) return open(settings?.value, this.#declaration(name));
    throw new InputError(
      `firebreak.yaml no longer has the ${kind} connector "${name}". Put it back and restart.`,
    );
  }

  /** What the connectors' own checks warn of. */
  warnings(flags: { live: boolean }): string[] {
    return [...this.#settings].flatMap(([name, settings]) =>
      settings.ok ? (this.#typeOf(name)?.check?.(settings.value, this.#declaration(name), flags) ?? []) : [],
    );
  }

  /** Gives the complaint, if the name is taken. */
  #register(definition: Definition): string[] {
    const [what, name, taken] =
      'type' in definition
        ? ['connector type', definition.type, this.#types.get(definition.type)]
        : ['action', definition.name, this.#actions.get(definition.name)];
    if (taken)
      return [
        `defines the ${what} "${name}", which ${this.#shipped.has(taken) ? 'Firebreak ships' : 'is defined twice'}. Rename it`,
      ];
    if ('type' in definition) this.#types.set(name, definition);
    else this.#actions.set(name, definition);
    return [];
  }

  async #readSettings(definition: Definition): Promise<void> {
    for (const [name, { type, ...typed }] of Object.entries(this.#project.config.connectors)) {
      const connector = this.#types.get(type);
      if (connector !== definition) continue;
      const schema = connector.settings;
      this.#settings.set(
        name,
        schema ? await validate(schema, typed, ['connectors', name]) : { ok: true, value: typed },
      );
    }
  }

  #typeOf(name: string): Connector | undefined {
    return this.#types.get(declared(this.#project.config.connectors, name)?.type ?? '');
  }

  #declaration(name: string): Declaration {
    return declarationOf(name, this.#project.root);
  }

  #whyMissing(name: string, known: string[]): string {
    const causes = this.#loadProblems().map(({ message }) => message);
    return causes.length > 0 ? `In firebreak.yaml, ${causes.join(' ')}` : suggest(name, known);
  }

  #loadProblems(): Problem[] {
    return this.#project.config.plugins.flatMap((entry, index) =>
      (this.#complaints[index] ?? []).map((complaint) =>
        problem(['plugins', index], `(${entry}) ${complaint}`),
      ),
    );
  }

  #connectorProblems(hasEveryType: boolean): Problem[] {
    const { config } = this.#project;
    const types = [...this.#types.values()];
    const ofSettings = Object.entries(config.connectors).flatMap(([name, { type }]) => {
      if (hasEveryType && !this.#types.has(type))
        return [problem(['connectors', name, 'type'], choose(type, [...this.#types.keys()]))];
      const settings = this.#settings.get(name);
      return settings?.ok === false ? settings.problems : [];
    });
    const ofUses = connectorUses(config).flatMap(({ name, kinds, path }) => {
      if (!this.#typeOf(name) || kinds.some((kind) => this.does(kind, name))) return [];
      const fitting = types.filter((type) => kinds.some((kind) => type[kind])).map(({ type }) => type);
      return [problem(path, `needs a connector of type ${fitting.join(' or ')}`)];
    });
    return [...ofSettings, ...ofUses];
  }
}

export function declarationOf(name: string, root: string): Declaration {
  return {
    name,
    root,
    readSecret: (setting) => readSecret(parseOrThrow(Secret, setting, `A secret of ${name}`), root),
  };
}
