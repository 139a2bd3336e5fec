import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { queryClient } from './api/cache';
import { App } from './app';
import { signInByLink } from './session/signing-in';
import './styles/index.css';

// A link that is pasted into an open tab changes only the fragment, and loads no page.
addEventListener('hashchange', () => void signInByLink());

void signInByLink().then(() =>
  createRoot(document.getElementById('root')!).render(
    <QueryClientProvider client={queryClient}>
      <App />
    </QueryClientProvider>,
  ),
);
