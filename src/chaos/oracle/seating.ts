/** Gives as many guests as possible a seat of their own, moving earlier ones where that makes room. */
export class Seating<Guest, Seat> {
  readonly #seats: readonly Seat[];
  readonly #fits: (guest: Guest, seat: Seat) => boolean;
  readonly #holders = new Map<Seat, Guest>();

  constructor(seats: readonly Seat[], fits: (guest: Guest, seat: Seat) => boolean) {
    this.#seats = seats;
    this.#fits = fits;
  }

  get empty(): Seat[] {
    return this.#seats.filter((seat) => !this.#holders.has(seat));
  }

  seat(guest: Guest, tried = new Set<Seat>()): boolean {
    const found =
      this.#seats.find((seat) => !this.#holders.has(seat) && this.#fits(guest, seat)) ??
      [...this.#holders].find(
        ([seat, holder]) => !tried.has(seat) && this.#fits(guest, seat) && this.seat(holder, tried.add(seat)),
      )?.[0];
    if (found !== undefined) this.#holders.set(found, guest);
    return found !== undefined;
  }

  /** Whoever has a seat that would fit this guest. */
  rivalOf(guest: Guest): Guest | undefined {
    return [...this.#holders].find(([seat]) => this.#fits(guest, seat))?.[1];
  }
}
