import { Alert, AppLayout, BreadcrumbGroup, Flashbar, SpaceBetween } from '@cloudscape-design/components';
import { type ReactNode, useEffect, useState } from 'react';
import { useFeedback } from '../feedback.tsx';
import { t } from '../language.ts';

interface Props {
  trail: { text: string; href: string }[];
  error?: Error;
  panel?: ReactNode;
  onClosePanel?(): void;
  children: ReactNode;
}

export function Page({ trail, error, panel, onClosePanel, children }: Props) {
  const { messages } = useFeedback();
  const [panelSize, setPanelSize] = useState(440);
  const title = trail.at(-1)?.text;
  useEffect(() => {
    document.title = `${title} · Rowkeeper`;
  }, [title]);
  return (
    <AppLayout
      headerSelector="#top"
      navigationHide
      toolsHide
      maxContentWidth={1500}
      stickyNotifications
      notifications={<Flashbar items={messages} />}
      breadcrumbs={trail.length > 1 ? <BreadcrumbGroup items={trail} ariaLabel={t('navigation')} /> : undefined}
      splitPanel={panel}
      splitPanelOpen={Boolean(panel)}
      splitPanelSize={panelSize}
      splitPanelPreferences={{ position: 'side' }}
      onSplitPanelPreferencesChange={() => {}}
      onSplitPanelResize={({ detail }) => setPanelSize(detail.size)}
      onSplitPanelToggle={onClosePanel ?? (() => {})}
      content={
        <SpaceBetween size="l">
          {error && <Alert type="error">{error.message}</Alert>}
          <div>{children}</div>
        </SpaceBetween>
      }
    />
  );
}
