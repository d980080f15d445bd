import { Button, type FlashbarProps, ProgressBar } from '@cloudscape-design/components';
import type { Operation } from '../../client/index.ts';
import { shownAction } from '../../client/standing.ts';
import { t } from '../language.ts';
import { Verbatim } from '../parts/text.tsx';
import { operationOutcome } from './outcome.ts';

export const percentOf = ({ done, total }: Operation['progress']) => (100 * done) / Math.max(1, total);

export const downloadText = ({ action }: Operation) => t(action === 'ignore' ? 'ignoredKeys' : 'download');

export function bannerOf(operation: Operation): FlashbarProps.MessageDefinition {
  const { status, progress, result } = operation;
  const action = shownAction(operation);
  const header = t('labelled', { label: t(action), text: t(status) });
  if (!result)
    return { type: 'in-progress', content: <ProgressBar variant="flash" label={header} value={percentOf(progress)} /> };
  const { type, text } = operationOutcome(operation, result);
  return {
    type,
    header: type === 'warning' ? t(action) : header,
    content: <Verbatim>{text}</Verbatim>,
    action: result.url && (
      <Button href={result.url} iconName="download">
        {downloadText(operation)}
      </Button>
    ),
  };
}
