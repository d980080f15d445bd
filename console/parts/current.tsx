import { Alert, SpaceBetween } from '@cloudscape-design/components';
import { createContext, type ReactNode, useContext } from 'react';
import { t } from '../language.ts';
import { errorText, hasStatus } from '../loading.ts';

const Stale = createContext(false);
export const useIsStale = () => useContext(Stale);

/** Says so, once, when its content could not be loaded again, and takes the colour out of the statuses in it. */
export function Current({ error, children }: { error: Error | undefined; children: ReactNode }) {
  const isAlreadyTold = useIsStale();
  // Rowkeeper is well, and what it has shown so far is no longer for this user to see.
  if (error && hasStatus(error, 403))
    return (
      <Alert type="warning" header={t('noAccess')}>
        {errorText(error)}
      </Alert>
    );
  return (
    <Stale.Provider value={isAlreadyTold || Boolean(error)}>
      <SpaceBetween size="l">
        {error && !isAlreadyTold && (
          <Alert key="error" type="error" header={t(hasStatus(error, 404) ? 'notFound' : 'notCurrent')}>
            {errorText(error)}
          </Alert>
        )}
        <div key="content">{children}</div>
      </SpaceBetween>
    </Stale.Provider>
  );
}
