import type { ReactNode } from 'react';
import { Sentence } from './text.tsx';

/** Several of the server's sentences, as a list. */
export function Sentences({ of: sentences, label }: { of: readonly string[]; label: string }): ReactNode {
  return (
    sentences.length > 0 && (
      <ul className="bullets" aria-label={label}>
        {sentences.map((sentence, index) => (
          <li key={index}>
            <Sentence>{sentence}</Sentence>
          </li>
        ))}
      </ul>
    )
  );
}
