import { isRepeated } from '../effects/repeats.ts';
import { InputError } from '../errors.ts';
import type { Verb } from '../incidents/decisions.ts';
import type { Review } from '../incidents/effects.ts';
import type { IncidentView, StepView } from '../incidents/views.ts';
import type { Part } from '../plugin/action.ts';
import type { ApiClient } from '../server/api-client.ts';
import { count } from '../wording.ts';
import { endedReplicas, type WorldFacts, hidesRepeats, repeatsAtStubs } from './facts.ts';

const MAX_RETRIES = 3;
const RETRIED = new Set([
  'halt-tools',
  'preserve-evidence',
  'rotate-credentials',
  'restore-prompt',
  'purge-data',
  'reconcile-effects',
  'reverse-effects',
  'review-effects',
  'add-regression',
  'resume-tools',
  'manual',
]);

export interface OwnersSettings {
  /** The API, as the member of this team whom the drill plays. */
  as(team: string): ApiClient;
  facts: WorldFacts;
  /** Does what a step asks of a person, such as releasing the fix. */
  doWork(step: StepView): Promise<void>;
  mayResume(): boolean;
}

/** Plays each step's owner, through the same API and with the same rights as a person. It states only what is so. */
export class Owners {
  readonly #settings: OwnersSettings;
  readonly #answered = new Set<string>();
  /** The reviews whose gaps hide something. */
  readonly #unacceptable = new Set<string>();
  readonly #retries = new Map<string, number>();

  constructor(settings: OwnersSettings) {
    this.#settings = settings;
  }

  /** Answers, once, whatever is asked of an owner now. */
  async answer(incident: IncidentView): Promise<void> {
    const asked = incident.steps.filter((step) => step.askedAt !== null && !this.hasGivenUpOn(step));
    const answers = asked.map(async (step) => {
      const question = [step.id, step.askedAt, step.plan?.digest, step.proof].join(' ');
      const isTooSoon = step.part.endsContainment && !this.#settings.mayResume();
      if (isTooSoon || this.#answered.has(question)) return;
      this.#answered.add(question);
      // The step may have moved on since it was read. It is then asked about afresh.
      await this.#answerStep(incident, step).catch(passOverRefusal);
    });
    const unproven = incident.steps.filter(({ part, state }) => part.contains && state === 'unverified');
    await Promise.all([...answers, ...unproven.map((step) => this.#stateGone(step))]);
  }

  /** A user's own command or plug-in may have applied, so only a person may run it again. */
  hasGivenUpOn({ id, state, action }: StepView): boolean {
    if (this.#unacceptable.has(id)) return true;
    if (state !== 'failed' && state !== 'unknown') return false;
    return !RETRIED.has(action) || (this.#retries.get(id) ?? 0) >= MAX_RETRIES;
  }

  /** Decides what is still undecided, and closes the incident. It gives the reason if that is refused. */
  async close({ id, steps }: IncidentView): Promise<string | undefined> {
    const ownerOf = (trait: keyof Part): string =>
      (steps.find(({ part }) => part[trait]) ?? steps[0])?.owner ?? '';
    const owner = ownerOf('reviewsEffects');
    try {
      await this.#dispose(id, owner);
      await this.#acceptStores(id, ownerOf('purges'));
      await this.#settings.as(owner)('POST incidents/:id/close', {
        params: { id },
        body: { reason: playing(owner) },
      });
      return undefined;
    } catch (error) {
      if (error instanceof InputError) return error.message;
      throw error;
    }
  }

  async #answerStep({ id: incident, windowEnd }: IncidentView, step: StepView): Promise<void> {
    const { id, owner, state, waitingFor, plan } = step;
    const decide = async (verb: Verb, finding?: string): Promise<void> => {
      const decision = { reason: playing(owner, finding), plan: plan?.digest };
      await this.#settings.as(owner)('POST incidents/:id/steps/:step/:verb', {
        params: { id: incident, step: id, verb },
        body: decision,
      });
    };
    if (state !== 'waiting') {
      await decide('retry');
      this.#retries.set(id, (this.#retries.get(id) ?? 0) + 1);
    } else if (waitingFor === 'approval') {
      await decide('approve');
    } else if (step.part.reviewsEffects) {
      const { effects, totals, complete } = await this.#dispose(incident, owner);
      if (complete || totals.undecided > 0) return;
      const listed = effects.filter(({ repeat }) => isRepeated(repeat)).length;
      const repeats = repeatsAtStubs(this.#settings.facts.writes(), windowEnd);
      if (hidesRepeats(listed, repeats)) this.#unacceptable.add(id);
      else
        await decide(
          'done',
          `The stubs' own records show ${count(repeats.length, 'repeat')}, and the review ${listed}.`,
        );
    } else {
      await this.#settings.doWork(step);
      await decide('done');
    }
  }

  async #stateGone({ agent, owner }: StepView): Promise<void> {
    if (agent === null) return;
    const api = this.#settings.as(owner);
    const reason = playing(owner, 'Its process has ended.');
    for (const replica of endedReplicas(
      await api('GET agents/:name', { params: { name: agent } }),
      this.#settings.facts,
    ))
      await api('POST agents/:name/replicas/:replica/gone', {
        params: { name: agent, replica },
        body: { reason },
      });
  }

  /** Gives the review as it stood before. */
  async #dispose(incident: string, team: string): Promise<Review> {
    const api = this.#settings.as(team);
    const review = await api('GET incidents/:id/effects', { params: { id: incident } });
    const reason = playing(team, 'These writes reached only stubs.');
    if (review.totals.undecided > 0)
      await api('POST incidents/:id/dispositions', {
        params: { id: incident },
        body: {
          disposition: 'accepted',
          all: true,
          reason,
        },
      });
    return review;
  }

  async #acceptStores(incident: string, team: string): Promise<void> {
    const api = this.#settings.as(team);
    const { receipts } = await api('GET incidents/:id/receipts', { params: { id: incident } });
    const copies = this.#settings.facts.copies();
    for (const { id, stores } of receipts) {
      for (const { name } of stores.filter(({ needsAcceptance }) => needsAcceptance)) {
        if (copies.some((place) => place.startsWith(`${name}/`))) continue;
        await api('POST purges/:id/stores/:name/accept', {
          params: { id, name },
          body: { reason: playing(team) },
        });
      }
    }
  }
}

function playing(team: string, finding = ''): string {
  return `The drill plays ${team}. ${finding}`.trim();
}

function passOverRefusal(error: unknown): void {
  if (!(error instanceof InputError)) throw error;
}
