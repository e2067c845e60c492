import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { type Credentials, credentials } from '../../stubs/credentials.ts';
import { type Prompts, prompts } from '../../stubs/prompts.ts';
import { type Records, records } from '../../stubs/records.ts';
import type { Stub } from '../../stubs/stub.ts';
import { filesUnder } from '../config/files.ts';
import type { Project } from '../config/project.ts';
import { scalarText } from '../data.ts';
import type { Overlays } from '../pods/sandbox/bubblewrap.ts';
import type { DrillAgent } from './agent-file.ts';
import { PromptFolder } from './prompt-folder.ts';
import type { ConnectorUse } from './uses.ts';

/** A pod sees a ConfigMap's keys as files. */
const PROMPTS_IN_FILES = new Set(['prompt-files', 'kubernetes-prompts']);
const STUBBED_AS_THEY_ARE = new Set(['http-store', 'langfuse']);

/** What takes the place of an agent's connectors: stubs, and files in the drill's folder. */
export class ConnectorStandIns {
  readonly stubs = new Map<string, Stub>();
  readonly issuers = new Map<string, Credentials>();
  /** The key that each issuer had given the agent when the drill began. */
  readonly firstKeys = new Map<Credentials, string>();
  readonly prompts: Pick<Prompts, 'publish'> | undefined;
  readonly outreach: Records | undefined;
  readonly #stores = new Map<string, Records>();
  readonly #uses: ConnectorUse[];
  readonly #folder: string;
  readonly #firstPrompt: string;
  /** Where the agent's own prompt files are, if they have a folder to themselves. */
  readonly #ownPrompts: string | undefined;

  /** Touches nothing until `install`. */
  constructor({ name: agent, project, uses, model }: DrillAgent, real: readonly string[], folder: string) {
    this.#uses = uses.filter(({ connector }) => !real.includes(connector));
    this.#folder = folder;
    this.#firstPrompt = model?.prompt ?? 'Do the job.';
    for (const { name, kind, type, connector } of this.#uses) {
      const add = <Kind extends Stub>(stub: Kind): Kind => (this.stubs.set(name, stub), stub);
      if (kind === 'issuer') this.issuers.set(name, add(credentials()));
      if (kind === 'records') this.#stores.set(name, add(records()));
      if (kind === 'outreach') this.outreach = add(records());
      if (kind === 'prompts') {
        const { name: prompt = '', label = '' } = project.config.agents[agent]?.prompt ?? {};
        this.prompts = PROMPTS_IN_FILES.has(type)
          ? new PromptFolder(this.pathOf(name), { name: prompt, label })
          : add(prompts(prompt, [this.#firstPrompt], label));
        if (type === 'prompt-files') this.#ownPrompts = folderOf(project, connector);
      }
    }
  }

  /** The folders in whose place a sealed pod sees a stand-in, so that it needs no variable to find that. */
  get overlays(): Overlays {
    const use = this.#uses.find(({ kind }) => kind === 'prompts');
    return use && this.#ownPrompts ? { [this.#ownPrompts]: this.pathOf(use.name) } : {};
  }

  /** For an agent that fails: each stand-in that the vendor's own client could not talk to. */
  get differences(): string[] {
    const names = this.#uses
      .filter(
        ({ name, kind, type }) => this.stubs.has(name) && kind !== 'issuer' && !STUBBED_AS_THEY_ARE.has(type),
      )
      .map(({ name, type }) => `${name} (${type})`);
    if (names.length === 0) return [];
    return [
      `A plain HTTP stub stands in for ${names.join(', ')}: for a vendor's own client, name a test instance under \`real\`.`,
    ];
  }

  /** Where a stand-in that is a file or a folder lives. */
  pathOf(name: string): string {
    return join(this.#folder, 'stand-ins', name);
  }

  /**
   * Makes the files, and gives the `connectors` that point at them and at the stubs.
   * @param urls Each stub's address, as the worker is to call it.
   */
  install(urls: ReadonlyMap<string, string>): Record<string, object> {
    let issuer: Credentials | undefined;
    const settingsOf = ({ name, kind }: ConnectorUse): object => {
      const url = urls.get(name);
      switch (kind) {
        case 'issuer':
          issuer = this.issuers.get(name);
          return {
            type: 'http-issuer',
            mint: `${url}/keys`,
            revoke: `${url}/revocations`,
            probe: `${url}/whoami`,
            token: { file: this.#write(`${name}.token`, issuer?.adminToken ?? '') },
          };
        case 'secret': {
          const key = issuer?.issue() ?? '';
          if (issuer) this.firstKeys.set(issuer, key);
          return { type: 'secret-file', path: this.#write(name, key) };
        }
        case 'prompts': {
          if (this.prompts instanceof PromptFolder) {
            this.prompts.install(this.#ownPrompts, this.#firstPrompt);
            return { type: 'prompt-files', path: this.pathOf(name) };
          }
          const key = { file: this.#write(`${name}.token`, 'stub') };
          return { type: 'langfuse', url, publicKey: key, secretKey: key };
        }
        case 'folder':
          mkdirSync(this.pathOf(name), { recursive: true });
          return { type: 'folder', path: this.pathOf(name) };
        case 'backups':
          return { type: 'backups', keptFor: '30d' };
        case 'records':
        case 'outreach':
          return { type: 'http-store', url };
      }
    };
    return Object.fromEntries(this.#uses.map((use) => [use.name, settingsOf(use)]));
  }

  /** All that the agent's stores hold now, by store and record. */
  contents(): Map<string, string> {
    const inStubs = [...this.#stores].flatMap(([name, store]) =>
      [...store.contents()].map(([id, text]): [string, string] => [`${name}/${id}`, text]),
    );
    const inFolders = this.#uses
      .filter(({ kind }) => kind === 'folder')
      .flatMap(({ name }) => filesUnder(this.pathOf(name)))
      .map((file): [string, string] => [relative(this.pathOf(''), file), readFileSync(file, 'utf8')]);
    return new Map([...inStubs, ...inFolders]);
  }

  #write(name: string, text: string): string {
    const path = this.pathOf(name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `${text}\n`, { mode: 0o600 });
    return path;
  }
}

/** A connector's folder, unless it is not on this machine or holds the whole project. */
function folderOf({ root, config }: Project, connector: string): string | undefined {
  const path = resolve(root, scalarText(config.connectors[connector]?.path) ?? '.');
  return existsSync(path) && !join(root, sep).startsWith(join(path, sep)) ? realpathSync(path) : undefined;
}
