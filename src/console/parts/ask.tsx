import { createContext, type ReactNode, use, useEffect, useId, useRef, useState } from 'react';
import { useWrite } from '../api/hooks.ts';
import { onValues } from './form.tsx';
import { Problem } from './problem.tsx';
import { busy, Status } from './status.tsx';

/** A decision that a person confirms in a dialog. With no `send`, the dialog only shows something. */
export interface Question {
  title: string;
  confirm?: string;
  isDangerous?: boolean;
  body: ReactNode;
  send?: (values: Record<string, string>, form: FormData) => Promise<unknown>;
}

interface Asked {
  question: Question;
  opener: HTMLElement;
  /** Takes the focus once the question is decided, since its button is then often gone. */
  home: HTMLElement | null;
}

/** Marks the history's entry for an open dialog. */
const DIALOG = 'dialog';

const AskContext = createContext<(asked: Asked) => void>(() => {});

/**
 * Holds the one open dialog, above the live page. A question is fixed when it is asked, so what a person
 * confirms is what they read, and no update takes away what they have typed. The browser's Back closes it.
 */
export function Asking({ children }: { children: ReactNode }): ReactNode {
  const [asked, setAsked] = useState<Asked>();
  useEffect(() => {
    const close = (): void => setAsked(undefined);
    addEventListener('popstate', close);
    return () => removeEventListener('popstate', close);
  }, []);
  function ask(next: Asked): void {
    if (history.state !== DIALOG) history.pushState(DIALOG, '');
    setAsked(next);
  }
  return (
    <AskContext value={ask}>
      {children}
      {asked && <Dialog {...asked} />}
    </AskContext>
  );
}

interface AskProps {
  question: Question;
  className?: string | undefined;
  /** Why the reader may not. Show it beside the button, with `WhyNot`. */
  whyNot?: string | null | undefined;
  children: ReactNode;
}

/** A button that asks its question. */
export function Ask({ question, className, whyNot, children }: AskProps): ReactNode {
  const ask = use(AskContext);
  return (
    <button
      className={className}
      aria-haspopup="dialog"
      disabled={Boolean(whyNot)}
      onClick={({ currentTarget: opener }) => ask({ question, opener, home: homeOf(opener) })}
    >
      {children}
    </button>
  );
}

/** The heading of the step, agent, panel or page that an element is in. */
export function homeOf(element: HTMLElement): HTMLElement | null {
  return element.closest('.step, .agent, section, main')?.querySelector('.step-head, h1, h2, h3') ?? null;
}

function Dialog({ question, opener, home }: Asked): ReactNode {
  const { title, body, confirm, isDangerous, send } = question;
  const dialog = useRef<HTMLDialogElement>(null);
  const isDecided = useRef(false);
  const heading = useId();
  const write = useWrite(async (given: Parameters<NonNullable<typeof send>>) => send?.(...given));
  const close = (): void => dialog.current?.close();
  useEffect(() => {
    dialog.current?.showModal();
    return () => (isDecided.current || !opener.isConnected ? home : opener)?.focus({ preventScroll: true });
  }, [opener, home]);
  const submit = onValues((values, form) =>
    write.send([values, new FormData(form)], () => {
      isDecided.current = true;
      close();
    }),
  );
  return (
    <dialog ref={dialog} aria-labelledby={heading} onClose={() => history.back()}>
      <form className="stack" onSubmit={submit}>
        <h2 id={heading}>{title}</h2>
        {body}
        <Problem error={write.error} />
        <div className="line end">
          <span role="status">{write.isPending && <Status look={busy('Working…')} />}</span>
          <button type="button" onClick={close}>
            Back
          </button>
          {confirm && (
            <button className={isDangerous ? 'danger' : 'primary'} aria-disabled={write.isPending}>
              {confirm}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}
