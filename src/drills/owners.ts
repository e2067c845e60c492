import { InputError } from '../errors.ts';
import type { Review } from '../incidents/effects.ts';
import type { IncidentView, StepView } from '../incidents/views.ts';
import { type Client, route } from '../server/client.ts';

const MAX_RETRIES = 3;

export interface OwnersSettings {
  /** The API, as the member of this team whom the drill plays. */
  as(team: string): Client;
  /** Does what a step asks of a person, such as releasing the fix. */
  doWork(step: StepView): Promise<void>;
  mayResume(): boolean;
}

/** Plays each step's owner, through the same API and with the same rights as a person. */
export class Owners {
  readonly #settings: OwnersSettings;
  readonly #answered = new Set<string>();
  readonly #retries = new Map<string, number>();

  constructor(settings: OwnersSettings) {
    this.#settings = settings;
  }

  /** Answers, once, whatever is asked of an owner now. */
  async answer(incident: IncidentView): Promise<void> {
    const asked = incident.steps.filter((step) => step.askedAt !== null && !this.hasGivenUpOn(step));
    const answers = asked.map(async (step) => {
      const question = [step.id, step.askedAt, step.plan?.digest, step.proof].join(' ');
      const isTooSoon = step.action === 'resume-tools' && !this.#settings.mayResume();
      if (isTooSoon || this.#answered.has(question)) return;
      this.#answered.add(question);
      // The step may have moved on since it was read. It is then asked about afresh.
      await this.#answerStep(incident.id, step).catch(passOverRefusal);
    });
    await Promise.all(answers);
  }

  /** A user's own command may have applied, so only a person may run it again. */
  hasGivenUpOn({ id, state, action }: StepView): boolean {
    if (state !== 'failed' && state !== 'unknown') return false;
    return action === 'command' || action === 'http' || (this.#retries.get(id) ?? 0) >= MAX_RETRIES;
  }

  /** Decides what is still undecided, and closes the incident. It gives the reason if that is refused. */
  async close({ id, steps }: IncidentView): Promise<string | undefined> {
    const ownerOf = (action: string): string =>
      (steps.find((step) => step.action === action) ?? steps[0])?.owner ?? '';
    const owner = ownerOf('review-effects');
    try {
      await this.#dispose(id, owner);
      await this.#acceptStores(id, ownerOf('purge-data'));
      await this.#settings.as(owner).post(route`incidents/${id}/close`, { reason: playing(owner) });
      return undefined;
    } catch (error) {
      if (error instanceof InputError) return error.message;
      throw error;
    }
  }

  async #answerStep(incident: string, step: StepView): Promise<void> {
    const { id, owner, state, waitingFor, plan } = step;
    const decide = async (verb: string): Promise<void> => {
      const decision = { reason: playing(owner), plan: plan?.digest };
      await this.#settings.as(owner).post(route`incidents/${incident}/steps/${id}/${verb}`, decision);
    };
    if (state !== 'waiting') {
      await decide('retry');
      this.#retries.set(id, (this.#retries.get(id) ?? 0) + 1);
    } else if (waitingFor === 'approval') {
      await decide('approve');
    } else if (step.action === 'review-effects') {
      await this.#dispose(incident, owner);
    } else {
      await this.#settings.doWork(step);
      await decide('done');
    }
  }

  async #dispose(incident: string, team: string): Promise<void> {
    const api = this.#settings.as(team);
    const { effects } = await api.get<Review>(route`incidents/${incident}/effects`);
    if (effects.every(({ disposition }) => disposition !== null)) return;
    const reason = `${playing(team)} These writes reached only stubs.`;
    await api.post(route`incidents/${incident}/dispositions`, { disposition: 'accepted', all: true, reason });
  }

  async #acceptStores(incident: string, team: string): Promise<void> {
    const api = this.#settings.as(team);
    const { receipts } = await api.get<Receipts>(route`incidents/${incident}/receipts`);
    for (const { id, stores } of receipts) {
      for (const { name } of stores.filter(({ needsAcceptance }) => needsAcceptance)) {
        await api.post(route`purges/${id}/stores/${name}/accept`, { reason: playing(team) });
      }
    }
  }
}

interface Receipts {
  receipts: { id: string; stores: { name: string; needsAcceptance: boolean }[] }[];
}

function playing(team: string): string {
  return `The drill plays ${team}.`;
}

function passOverRefusal(error: unknown): void {
  if (!(error instanceof InputError)) throw error;
}
