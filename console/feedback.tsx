// Questions before destructive actions, and the messages and progress that follow actions.
import { Box, Button, type FlashbarProps, Modal, ProgressBar, SpaceBetween } from '@cloudscape-design/components';
import { createContext, type ReactNode, useContext, useMemo, useState } from 'react';
import { useSWRConfig } from 'swr';
import { type Operation, RowkeeperError, type TaskClient } from '../client/index.ts';
import { t } from './language.ts';

type Message = FlashbarProps.MessageDefinition;

interface Feedback {
  messages: Message[];
  ask(warning: string, verb?: string): Promise<boolean>;
  /** Shows its failure, asks if the API wants confirmation, and refreshes the page's data. Answers whether it worked. */
  attempt(
    call: (options: { confirm?: boolean }) => Promise<unknown>,
    onError?: (message: string) => void,
  ): Promise<boolean>;
  follow(task: TaskClient, start: () => Promise<Operation>): Promise<boolean>;
  tell(text: string): void;
}

const Context = createContext<Feedback | null>(null);
export const useFeedback = () => useContext(Context) as Feedback;

export function resultText({ action, result }: Operation): string {
  if (!result) return '';
  const { error, rows = 0, written = 0, ignored = 0, stillDirty = 0, skipped = 0 } = result;
  return (
    error ??
    (action === 'export' || action === 'resync'
      ? t('rowCount', { count: rows })
      : t('handled', { written, ignored, stillDirty, skipped }))
  );
}

function messageOf(operation: Operation): Message {
  const { action, status, progress, result } = operation;
  const header = `${t(action)}: ${t(status)}`;
  if (!result) {
    return {
      type: 'in-progress',
      content: (
        <ProgressBar variant="flash" label={header} value={(100 * progress.done) / Math.max(1, progress.total)} />
      ),
    };
  }
  const type = status === 'failed' ? 'error' : result.stillDirty ? 'warning' : 'success';
  return {
    type,
    header,
    content: resultText(operation),
    action: result.url && (
      <Button href={result.url} iconName="download">
        {t('download')}
      </Button>
    ),
  };
}

export function FeedbackProvider({ children }: { children: ReactNode }) {
  const { mutate } = useSWRConfig();
  const [messages, setMessages] = useState<Message[]>([]);
  const [question, setQuestion] = useState<{ warning: string; verb: string; answer(yes: boolean): void }>();

  const actions = useMemo(() => {
    const without = (id: string) => (all: Message[]) => all.filter((one) => one.id !== id);
    function show(id: string, message: Message): void {
      const shown = {
        ...message,
        id,
        dismissible: true,
        dismissLabel: t('close'),
        onDismiss: () => setMessages(without(id)),
      };
      // What is finished gives way to what is new.
      setMessages((all) => [shown, ...without(id)(all).filter(({ type }) => type === 'in-progress')]);
    }
    const ask: Feedback['ask'] = (warning, verb = t('goAhead')) =>
      new Promise<boolean>((answer) => setQuestion({ warning, verb, answer })).finally(() => setQuestion(undefined));
    const showError = (message: string) =>
      show('error', { type: 'error', content: <span className="verbatim">{message}</span> });

    const attempt: Feedback['attempt'] = async (call, onError = showError) => {
      try {
        await call({}).catch(async (error) => {
          if (!(error instanceof RowkeeperError && error.needsConfirm)) throw error;
          if (!(await ask(error.message.replace(/ Send \S*confirm.*$/, '')))) throw undefined;
          await call({ confirm: true });
        });
        setMessages(without('error'));
        return true;
      } catch (error) {
        if (error) onError((error as Error).message);
        return false;
      } finally {
        void mutate(() => true);
      }
    };
    const follow: Feedback['follow'] = (task, start) =>
      attempt(async () => task.wait(await start(), (operation) => show(operation.id, messageOf(operation))));
    return { ask, attempt, follow, tell: (content: string) => show('note', { type: 'success', content }) };
  }, [mutate]);

  return (
    <Context.Provider value={{ ...actions, messages }}>
      {children}
      {question && (
        <Modal
          visible
          header={t('confirmTitle')}
          closeAriaLabel={t('close')}
          onDismiss={() => question.answer(false)}
          footer={
            <Box float="right">
              <SpaceBetween direction="horizontal" size="xs">
                <Button variant="link" onClick={() => question.answer(false)}>
                  {t('cancel')}
                </Button>
                <Button variant="primary" onClick={() => question.answer(true)}>
                  {question.verb}
                </Button>
              </SpaceBetween>
            </Box>
          }
        >
          {question.warning}
        </Modal>
      )}
    </Context.Provider>
  );
}
