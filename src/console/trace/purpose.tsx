import { type ReactNode, useState } from 'react';
import type { Purpose } from '../../roles.ts';
import { Choices, onValues, optionsOf, picked } from '../parts/form.tsx';
import { Page } from '../parts/page.tsx';

const PURPOSES: Record<Purpose, string> = {
  incident: 'Responding to one, or writing it up.',
  debugging: 'Finding out why an agent misbehaves.',
  evaluation: 'Building or checking a dataset.',
  audit: 'Checking what was done, and by whom.',
};

export interface PurposeProps {
  purpose: Purpose;
  /** Says what the reads are recorded as, and lets the reader change it. */
  notice: ReactNode;
}

/** Reads nothing until the reader has said why. It asks again each time that they come back to traces. */
export function Purposeful({ children }: { children: (props: PurposeProps) => ReactNode }): ReactNode {
  const [purpose, setPurpose] = useState<Purpose>();
  if (purpose) {
    return children({
      purpose,
      notice: <button onClick={() => setPurpose(undefined)}>Purpose: {purpose}</button>,
    });
  }
  return (
    <Page
      title="Traces"
      about="Traces are personal data. Each read goes in the audit log, with your name and purpose."
    >
      <form
        className="panel padded stack narrow"
        onSubmit={onValues((values) => setPurpose(picked(PURPOSES, values.purpose)))}
      >
        <Choices legend="Why are you reading?" name="purpose" options={optionsOf(PURPOSES)} />
        <button className="primary">Continue</button>
      </form>
    </Page>
  );
}
