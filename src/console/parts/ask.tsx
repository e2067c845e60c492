import { createContext, type ReactNode, use, useEffect, useId, useRef, useState } from 'react';
import { useWrite } from '../api/hooks.ts';
import { onValues } from './form.tsx';
import { Problem } from './page.tsx';

/** A decision that a person confirms in a dialog. */
export interface Question {
  title: string;
  confirm: string;
  isDangerous?: boolean;
  body: ReactNode;
  send: (values: Record<string, string>) => Promise<unknown>;
}

const AskContext = createContext<(question: Question) => void>(() => {});

/**
 * Holds the one open dialog, above the live page. A question is fixed when it is asked, so what a person
 * confirms is what they read, and no update takes away what they have typed.
 */
export function Asking({ children }: { children: ReactNode }): ReactNode {
  const [question, ask] = useState<Question>();
  return (
    <AskContext value={ask}>
      {children}
      {question && <Dialog question={question} onClose={() => ask(undefined)} />}
    </AskContext>
  );
}

interface AskProps {
  question: Question;
  className?: string | undefined;
  children: ReactNode;
}

/** A button that asks its question. */
export function Ask({ question, className, children }: AskProps): ReactNode {
  const ask = use(AskContext);
  return (
    <button className={className} aria-haspopup="dialog" onClick={() => ask(question)}>
      {children}
    </button>
  );
}

function Dialog({ question, onClose }: { question: Question; onClose: () => void }): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  const write = useWrite(question.send);
  const close = (): void => dialog.current?.close();
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={heading} onClose={onClose}>
      <form className="stack" onSubmit={onValues((values) => write.mutate(values, { onSuccess: close }))}>
        <h2 id={heading}>{question.title}</h2>
        {question.body}
        <Problem error={write.error} />
        <div className="line end">
          <button type="button" onClick={close}>
            Back
          </button>
          <button className={question.isDangerous ? 'danger' : 'primary'} disabled={write.isPending}>
            {question.confirm}
          </button>
        </div>
      </form>
    </dialog>
  );
}
