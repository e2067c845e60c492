import { useSearchParams } from 'wouter';

type Values = Record<string, string | undefined>;

/**
 * What a page keeps in its address, so that a link, a reload and Back all show the same.
 * A change replaces the current entry of the history, unless it `isNewPage`.
 */
export function useAddress(): [Values, (change: Values, how?: { isNewPage: boolean }) => void] {
  const [search, setSearch] = useSearchParams();
  const values: Values = Object.fromEntries(search);
  return [
    values,
    (change, how) => {
      const kept = Object.entries({ ...values, ...change }).flatMap(([name, value]) =>
        value ? [[name, value]] : [],
      );
      setSearch(new URLSearchParams(kept), { replace: !how?.isNewPage });
    },
  ];
}
