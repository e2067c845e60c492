import { Contradiction } from './claims/but.ts';
import { CLAIMS } from './claims/index.ts';
import { look } from './look.ts';
import { MOVES } from './moves/index.ts';
import { patiently } from './patience.ts';
import { World } from './world/world.ts';

/** Every sequence ends so: the world is mended, every incident closes, and the agent works again. */
const ENDING = [
  ['settle'],
  ['heal'],
  ['state the dead gone'],
  ['resume'],
  ['settle'],
  ['work through every incident'],
  ['settle'],
  ['close every incident'],
  ['release old halts'],
  ['settle'],
];

/** One sequence, played in a world of its own. */
class Trial {
  readonly world: World;
  readonly #tally;

  constructor(world: World, tally) {
    this.world = world;
    this.#tally = tally;
  }

  /** Holds everything that Firebreak says now to the world. */
  check = async () => {
    const seen = await look(this.world);
    for (const [kind, { always }] of Object.entries(CLAIMS)) {
      const contradiction = await this.#judge(kind, always?.(this.world, seen));
      if (contradiction) throw contradiction;
    }
    return seen;
  };

  /** Leaves the world alone until each kind of claim has come to hold. */
  settle = async () => {
    const awaited = new Map(Object.entries(CLAIMS));
    let contradiction;
    for await (const _ of patiently()) {
      const seen = await this.check();
      for (const [kind, { eventually }] of awaited) {
        const found = await this.#judge(kind, eventually?.(this.world, seen));
        if (found) contradiction = found;
        else awaited.delete(kind);
      }
      if (awaited.size === 0) return;
    }
    throw contradiction;
  };

  async #judge(kind, claims) {
    for await (const claim of claims ?? []) {
      this.#tally.claims[kind] = (this.#tally.claims[kind] ?? 0) + 1;
      if (claim.but) return new Contradiction(kind, claim);
    }
    return undefined;
  }
}

/** Plays a sequence and its ending. It gives the moves that were played, those that made no sense, and any failure. */
export async function play(site, database, { pods, moves }, tally) {
  const isPrivate = moves.some(([name]) => MOVES[name].isServerWide);
  const loan = await site.lend(database, isPrivate);
  const trial = new Trial(new World(loan), tally);
  const outcome = { played: [], passedOver: [], failure: undefined };
  tally.sequences++;
  try {
    await trial.world.open(pods);
    for (const move of [...moves, ...ENDING]) {
      const [name, ...args] = move;
      outcome.played.push(move);
      if ((await MOVES[name].play(trial, ...args)) === false) {
        outcome.passedOver.push(outcome.played.pop());
        continue;
      }
      tally.moves++;
      if (name !== 'settle') await trial.check();
    }
  } catch (error) {
    outcome.failure = error;
  } finally {
    await trial.world.close();
    await loan.giveBack();
  }
  return outcome;
}
