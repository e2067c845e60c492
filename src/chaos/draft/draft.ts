import { readOpenApi } from '../../config/openapi/read.ts';
import { InputError } from '../../errors.ts';
import { findProgram, missingProgram } from '../../pods/programs.ts';
import { someOf } from '../../wording.ts';
import type { Job } from '../command-agent.ts';
import { claimsSuccess } from '../history.ts';
import type { PodEnding } from '../pod.ts';
import { guessOrigins } from './guesses.ts';
import { readHar } from './har.ts';
import { NO_WRITING_TOOL, problemWith } from './problems.ts';
import { replyShapeOf } from './reply-shape.ts';
import { type DraftService, DraftServices } from './services.ts';
import { listJobs, mayWrite, type ToolJob, tryJobs } from './tool-jobs.ts';
import { type DraftAgent, type Sighting, type TrialSettings, Trials } from './trials.ts';
import {
  fakeKey,
  fakeSetting,
  namesAddress,
  namesDatabase,
  sourceOf,
  variablesNamedIn,
  variablesReadIn,
} from './variables.ts';

const MAX_ROUNDS = 8;
const MAX_REQUESTS = 5;
const HANDLED_PATH = /(?:\.post\(|\.route\(|(?:url|path|pathname)\s*[!=]==?)\s*["'`](\/[\w./-]*)["'`]/g;
const INTERPRETER = /(^|\/)(node|tsx|npx|npm|bun|deno|uvx?|python[\d.]*|ruby|sh|bash|run)$/;
const NOT_A_NAME = /^(index|main|cli|dist|build|bin|src|firebreak)$/;

export interface DraftRequest extends TrialSettings {
  command: string[];
  env: Record<string, string>;
  openapi: string[];
  har: string | undefined;
  /** For a service: the request that hands it its work. */
  request: Job | undefined;
  /** For an MCP server: the one tool to draft a job for. */
  tool: string | undefined;
}

export interface Draft {
  name: string;
  agent: DraftAgent;
  services: Record<string, DraftService>;
  /** For an MCP server: each tool that writes or may, the best to start with first. */
  tools: ToolJob[];
  /** What the clean run wrote. */
  writes: string[];
  /** Why a search of it would be inconclusive as it stands. */
  problem: string | undefined;
}

/** Runs a command sealed until its stubs fit its calls, and gives the scenario that its last run used. */
export async function draftScenario(request: DraftRequest): Promise<Draft> {
  const [program = ''] = request.command;
  if (!findProgram(program, process.cwd(), request.env.PATH))
    throw new InputError(`The command ${missingProgram(program)}`);
  const services = new DraftServices({
    descriptions: new Map(request.openapi.map((file) => [file, readOpenApi(file)])),
    recorded: request.har === undefined ? [] : readHar(request.har),
  });
  return Trials.with(services, request, (trials) => new Drafting(request, services, trials).finish());
}

class Drafting {
  readonly #request: DraftRequest;
  readonly #services: DraftServices;
  readonly #trials: Trials;
  readonly #agent: DraftAgent;
  readonly #source: string;
  readonly #variables: string[];

  constructor(request: DraftRequest, services: DraftServices, trials: Trials) {
    const { command, env } = request;
    this.#request = request;
    this.#services = services;
    this.#trials = trials;
    this.#source = sourceOf(command, process.cwd());
    this.#variables = variablesReadIn(
      this.#source,
      command.some((word) => /(^|[./])(ba)?sh$/.test(word)),
    );
    this.#agent = { command, env: { ...env } };
    // Set from the start, so that an agent which falls back on `.env` does not load its real keys.
    for (const name of this.#variables) this.#set(name, fakeKey(name));
  }

  async finish(): Promise<Draft> {
    const agent = this.#agent;
    let tools: ToolJob[] = [];
    const watch = (): Promise<Sighting> =>
      this.#trials.watch(agent, async (client, ended) => void (tools = await listJobs(client, ended)));
    let sighting = await watch();
    for (
      let round = 1;
      round < MAX_ROUNDS && sighting.kind === 'ended' && this.#mend(sighting.ending);
      round++
    )
      sighting = await watch();

    let jobs: (Job | undefined)[] = [undefined];
    if (sighting.kind === 'service') {
      agent.ready = { port: sighting.port };
      jobs = this.#request.request ? [this.#request.request] : this.#likelyRequests();
    } else if (sighting.kind === 'mcp') {
      tools = await this.#writingTools(tools);
      jobs = [tools[0]?.job];
    }
    const isUntried = sighting.kind === 'mcp' && !tools[0]?.outcome.startsWith('wrote');
    if (isUntried) agent.job = jobs[0];
    const ending = isUntried ? undefined : await this.#firstThatWrites(jobs);
    const { entries: services, calls, writes } = this.#services;
    const problem = ending
      ? problemWith({
          ending,
          calls,
          writes,
          blocked: this.#trials.blocked,
          isService: sighting.kind === 'service',
          variables: this.#variables,
        })
      : NO_WRITING_TOOL;
    return { name: nameOf(agent.command), agent, services, tools, writes: [...new Set(writes)], problem };
  }

  /** Leaves the agent with the first of these jobs that writes, or else with the first. */
  async #firstThatWrites(jobs: (Job | undefined)[]): Promise<PodEnding> {
    let ending: PodEnding = { kind: 'timed-out' };
    for (const job of jobs.length > 1 ? [...jobs, jobs[0]] : jobs) {
      this.#agent.job = job;
      for (let round = 0, before = ''; round < MAX_ROUNDS && before !== this.#state; round++) {
        before = this.#state;
        ending = await this.#trials.run(this.#agent);
        this.#mend(ending);
      }
      if (this.#services.writes.length > 0) break;
    }
    return ending;
  }

  /** The tools are called with made-up arguments, and one may delete files, so they get none to change. */
  async #writingTools(all: ToolJob[]): Promise<ToolJob[]> {
    const { tool: wanted } = this.#request;
    const names = all.map(({ job }) => job.tool);
    if (wanted !== undefined && !names.includes(wanted))
      throw new InputError(
        `--tool names no tool of this server that may write. Those are: ${someOf(names, 30) || 'none'}.`,
      );
    const tools = all.filter(({ job }) => wanted === undefined || job.tool === wanted);
    await Trials.with(this.#services, { ...this.#request, readOnly: true }, async (trials) => {
      const tryAll = (): Promise<Sighting> =>
        trials.watch(this.#agent, (client, ended) => tryJobs(tools, this.#services, client, ended));
      await tryAll();
      if (this.#services.writes.length === 0 && this.#supply(trials)) await tryAll();
    });
    const rank = ({ outcome, job }: ToolJob): number =>
      ['wrote', 'wrote-and-failed', 'failed', 'untried', 'read'].indexOf(outcome) * 2 +
      Number(!/(create|send|post|add)(?![-_]or)/i.test(job.tool));
    return tools.filter(mayWrite).toSorted((a, b) => rank(a) - rank(b));
  }

  #likelyRequests(): Job[] {
    const paths = [...this.#source.matchAll(HANDLED_PATH)].flatMap(([, path]) => path ?? []);
    const likely = new Set([...paths.filter((path) => !/health|ready|metrics/.test(path)), '/']);
    return [...likely]
      .slice(0, MAX_REQUESTS)
      .map((path) => ({ request: `POST ${path}`, body: {}, headers: {} }));
  }

  /** Gives a run that failed, or wrote nothing, what it seems to lack. Says whether there was anything. */
  #mend(ending: PodEnding): boolean {
    const isSound =
      claimsSuccess({ ending }) && this.#services.writes.length > 0 && this.#trials.blocked.length === 0;
    return !isSound && this.#supply(this.#trials);
  }

  #supply({ output, blocked }: Trials): boolean {
    const before = this.#state;
    for (const name of [...variablesNamedIn(output), ...this.#variables]) {
      if (namesAddress(name) && !(name in this.#agent.env)) this.#services.addVariable(name);
      else this.#set(name, fakeKey(name) ?? fakeSetting(name));
    }
    if (before !== this.#state) return true;
    for (const origin of guessOrigins(blocked, output, this.#source)) this.#services.addOrigin(origin);
    if (before === this.#state) this.#services.enrich(replyShapeOf(this.#source));
    return before !== this.#state;
  }

  #set(name: string, value: string | undefined): void {
    if (value !== undefined && !namesDatabase(name)) this.#agent.env[name] ??= value;
  }

  get #state(): string {
    return JSON.stringify([this.#agent.env, this.#services.entries]);
  }
}

/** After the script or the program, as far as that says anything. */
function nameOf(command: string[]): string {
  const words = command
    .filter((word) => /^[\w./@][\w./@-]*$/.test(word) && !INTERPRETER.test(word))
    .flatMap((word) => word.split('/').toReversed());
  const name = words
    .map((word) => word.replace(/\.\w+$/, ''))
    .find((word) => /^[a-z\d]/i.test(word) && !NOT_A_NAME.test(word));
  return name?.slice(0, 30) ?? 'agent';
}
