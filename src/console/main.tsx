import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { queries } from './api/hooks.ts';
import { App } from './shell/app.tsx';

const root = document.querySelector('#root');
if (root) {
  // React empties the page after such an error, and a blank page says nothing of what to do.
  const onUncaughtError = (error: unknown): void => {
    root.replaceChildren('The console failed. Reload the page, or use `firebreak incident show`.');
    reportError(error);
  };
  createRoot(root, { onUncaughtError }).render(
    <QueryClientProvider client={queries}>
      <App />
    </QueryClientProvider>,
  );
}
