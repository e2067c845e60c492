/** How long to wait after the nth failure in a row: `firstMs`, then twice as long each time, up to `mostMs`. */
export function backOffMs(failures: number, firstMs: number, mostMs = Infinity): number {
  return Math.min(firstMs * 2 ** (failures - 1), mostMs);
}
