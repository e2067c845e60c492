import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Problem } from '../parts/problem.tsx';

interface DownloadProps {
  /** Gives the text of each file, by its name. */
  files: () => Promise<Record<string, string>>;
  whyNot?: string | null;
  children: ReactNode;
}

export function Download({ files, whyNot, children }: DownloadProps): ReactNode {
  const { mutate, error, isPending } = useMutation({
    mutationFn: files,
    onSuccess: (texts) => Object.entries(texts).forEach(([name, text]) => save(name, text)),
  });
  return (
    <>
      <button disabled={Boolean(whyNot)} aria-disabled={isPending} onClick={() => isPending || mutate()}>
        {children}
      </button>
      <Problem error={error} />
    </>
  );
}

/** The text is never shown as a page of the console's own origin. */
function save(name: string, text: string): void {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(new Blob([text], { type: 'application/octet-stream' }));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}
