const MAX_CHARS = 2 ** 18;

/**
 * A pure function of a text that keeps its results, which its callers then share and must not change.
 * Stubs are made afresh for each run of a search, and meet the same few routes, fields and addresses in all of them.
 */
export function memoized<T>(compute: (text: string) => T): (text: string) => T {
  const results = new Map<string, T>();
  let chars = 0;
  return (text) => {
    const known = results.get(text);
    if (known !== undefined) return known;
    const result = compute(text);
    if ((chars += text.length) > MAX_CHARS) {
      results.clear();
      chars = text.length;
    }
    results.set(text, result);
    return result;
  };
}
