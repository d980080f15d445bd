import { useSyncExternalStore } from 'react';

export const linkTo = (...segments: string[]) => `#/${segments.map(encodeURIComponent).join('/')}`;

export function goTo(...segments: string[]): void {
  location.hash = linkTo(...segments);
}

function subscribe(onChange: () => void): () => void {
  addEventListener('hashchange', onChange);
  return () => removeEventListener('hashchange', onChange);
}

export function useSegments(): string[] {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  try {
    return hash.startsWith('#/') ? hash.slice(2).split('/').map(decodeURIComponent) : [];
  } catch {
    return [];
  }
}
