import type { ReactNode } from 'react';
import { useAddress } from '../api/address.ts';
import { Select } from './form.tsx';
import type { Look } from './status.tsx';

/** Picks one of a list's states, as `state` in the address. */
export function StateFilter({ looks }: { looks: Record<string, Look> }): ReactNode {
  const [{ state = '' }, change] = useAddress();
  const states = Object.entries(looks).map(([value, { label }]) => [value, label] as const);
  return (
    <Select
      label="State"
      isBare
      value={state}
      onChange={({ target }) => change({ state: target.value })}
      options={[['', 'Every state'], ...states]}
    />
  );
}
