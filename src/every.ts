/** Does some work again and again, one turn at a time. Call the result to stop. */
export function every(everyMs: number, work: () => Promise<void>): () => void {
  let isBusy = false;
  const timer = setInterval(() => {
    if (isBusy) return;
    isBusy = true;
    // A store that is down fails every request where it can be seen, and the next turn tries again.
    void work()
      .catch(() => {})
      .finally(() => (isBusy = false));
  }, everyMs);
  return () => clearInterval(timer);
}
