import { InputError, NoAnswerError } from '../../errors.ts';
import { scratchFolder } from '../scratch.ts';
import { throwAwayAuthority } from './authority.ts';
import type { FileView, Overlays } from './bubblewrap.ts';
import { NamespaceSandbox } from './namespace-sandbox.ts';
import type { Sandbox } from './sandbox.ts';
import { findSeal, type Seal } from './seal.ts';
import { SharedSandbox } from './shared-sandbox.ts';
import { trustVariables, writeOverlays } from './trust.ts';

/** `auto` refuses to run with no seal. `optional` is for what Firebreak ships, which runs anywhere. */
export type IsolationSetting = 'auto' | 'optional' | 'none';

export interface SandboxSettings {
  isolation: IsolationSetting;
  /** Where the user would write `isolation: none`, for the refusal. */
  settingIn: string;
  /** Files of trusted certificates in whose place a pod sees the stubs' authority. */
  caFiles?: readonly string[] | undefined;
  /** More that a pod sees in place of the machine's own, where it has a sandbox to itself. */
  overlays?: Overlays | undefined;
  /** Under a seal, a pod can write only in `folder`. */
  readOnly?: boolean | undefined;
}

/** One that fails has most likely met a Unix socket that went while it was being hidden. */
const OPENING_TRIES = 3;

/** The one way to run a user's command. It lends out sandboxes, and keeps those that can be used again. */
export class Sandboxes {
  /** Nothing if the pods have this machine's whole network. */
  readonly seal: Seal | undefined;
  /** Variables that each pod needs. */
  readonly env: Record<string, string> = {};
  readonly #folder = scratchFolder();
  readonly #open = new Set<Sandbox>();
  readonly #idle: NamespaceSandbox[] = [];
  #view: FileView = {};
  #isClosed = false;

  static async open({
    isolation,
    settingIn,
    caFiles = [],
    overlays,
    readOnly,
  }: SandboxSettings): Promise<Sandboxes> {
    if (isolation === 'none') return new Sandboxes(undefined);
    const tell = (line: string): void => void process.stderr.write(`${line}\n`);
    const [search, { certificate }] = await Promise.all([
      findSeal(isolation === 'auto' ? tell : undefined),
      throwAwayAuthority(),
    ]);
    if (!search.seal && isolation === 'auto') {
      throw new InputError(
        `There is no seal to keep the agent from real services, so it was not run. ${search.problem}\nTo run it with this machine's whole network, and any key that it can find, write \`isolation: none\` ${settingIn}.`,
      );
    }
    const sandboxes = new Sandboxes(search.seal);
    if (!search.seal) return sandboxes;
    const { folder } = sandboxes;
    const writable = readOnly ? folder : undefined;
    sandboxes.#view = { overlays: { ...writeOverlays(folder, certificate, caFiles), ...overlays }, writable };
    Object.assign(sandboxes.env, trustVariables(folder), writable && { TMPDIR: writable });
    return sandboxes;
  }

  private constructor(seal: Seal | undefined) {
    this.seal = seal;
  }

  /** A folder that every pod sees, until `close`. */
  get folder(): string {
    return this.#folder.path;
  }

  /** A sandbox with nothing in it, until `giveBack`. */
  async take(): Promise<Sandbox> {
    for (let idle = this.#idle.pop(); idle; idle = this.#idle.pop()) {
      if (idle.isUpToDate) return idle;
      await this.#discard(idle);
    }
    const sandbox = await this.#create();
    this.#open.add(sandbox);
    if (!this.#isClosed) return sandbox;
    await this.#discard(sandbox);
    throw new NoAnswerError('The pod was stopped before it started.');
  }

  /** Ends all that runs in it. */
  async giveBack(sandbox: Sandbox): Promise<void> {
    if ((await sandbox.wipe()) && sandbox instanceof NamespaceSandbox) this.#idle.push(sandbox);
    else await this.#discard(sandbox);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#idle.length = 0;
    await Promise.all([...this.#open].map((sandbox) => this.#discard(sandbox)));
    this.#folder.remove();
  }

  async #create(): Promise<Sandbox> {
    const { seal } = this;
    if (seal?.name !== 'bubblewrap')
      return new SharedSandbox(seal && ((argv, ports) => seal.restrict(argv, ports, this.#view.writable)));
    for (let tries = 0; tries < OPENING_TRIES; tries++) {
      const sandbox = await NamespaceSandbox.open(seal, this.#view);
      if (sandbox) return sandbox;
    }
    throw new NoAnswerError('bubblewrap could not open a sandbox. Set FIREBREAK_DEBUG=1 to see why.');
  }

  #discard(sandbox: Sandbox): Promise<void> {
    this.#open.delete(sandbox);
    return sandbox.close();
  }
}
