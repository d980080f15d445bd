// Questions before destructive actions, and the messages and progress that follow actions.
import type { FlashbarProps } from '@cloudscape-design/components';
import { createContext, type ReactNode, useContext, useMemo, useState } from 'react';
import { useSWRConfig } from 'swr';
import { type Operation, RowkeeperError, type TaskClient } from '../../client/index.ts';
import { t, worded } from '../language.ts';
import { errorText } from '../loading.ts';
import { Listing, Verbatim } from '../parts/text.tsx';
import { bannerOf } from './operation.tsx';
import { type Question, QuestionDialog } from './question.tsx';

type Message = FlashbarProps.MessageDefinition;
type Confirmable = (options: { confirm?: boolean }) => Promise<unknown>;

interface Feedback {
  messages: Message[];
  ask(warning: ReactNode, verb?: string): Promise<boolean>;
  /** Shows its failure, asks if the API wants confirmation, and refreshes the page's data. Answers whether it worked. */
  attempt(call: Confirmable, onError?: (error: Error) => void): Promise<boolean>;
  /** Shows an operation's progress and its result. Answers it once it is over, if it could be followed that far. */
  follow(task: TaskClient, start: () => Promise<Operation>): Promise<Operation | undefined>;
  tell(text: string): void;
}

const Context = createContext<Feedback | null>(null);
export const useFeedback = () => useContext(Context) as Feedback;

const without = (id: string) => (all: Message[]) => all.filter((one) => one.id !== id);

export const ErrorText = ({ error }: { error: Error }) =>
  error instanceof RowkeeperError && error.problems.length > 1 ? (
    <Listing lines={error.problems.map(worded)} />
  ) : (
    <Verbatim>{errorText(error)}</Verbatim>
  );

export function FeedbackProvider({ children }: { children: ReactNode }) {
  const { mutate } = useSWRConfig();
  const [messages, setMessages] = useState<Message[]>([]);
  const [question, setQuestion] = useState<Question>();

  const actions = useMemo(() => {
    function show(id: string, message: Message): void {
      const onDismiss = () => setMessages(without(id));
      const shown = {
        ...message,
        id,
        dismissible: message.type !== 'in-progress',
        dismissLabel: t('close'),
        onDismiss,
      };
      setMessages((all) =>
        all.some((one) => one.id === id)
          ? all.map((one) => (one.id === id ? shown : one))
          : // What is finished gives way to what is new.
            [shown, ...all.filter(({ type }) => type === 'in-progress')],
      );
    }
    const showError = (error: Error) => show('error', { type: 'error', content: <ErrorText error={error} /> });
    const ask: Feedback['ask'] = (warning, verb = t('goAhead')) =>
      new Promise<boolean>((answer) => setQuestion({ warning, verb, answer })).finally(() => setQuestion(undefined));

    /** False if the API asked for confirmation and the user declined. */
    async function confirming(call: Confirmable): Promise<boolean> {
      try {
        await call({});
      } catch (error) {
        if (!(error instanceof RowkeeperError && error.needsConfirm)) throw error;
        if (!(await ask(<Verbatim>{worded(error.question)}</Verbatim>))) return false;
        await call({ confirm: true });
      }
      return true;
    }

    const attempt: Feedback['attempt'] = async (call, onError = showError) => {
      setMessages(without('error'));
      try {
        return await confirming(call);
      } catch (error) {
        onError(error as Error);
        return false;
      } finally {
        void mutate(() => true);
      }
    };

    const follow: Feedback['follow'] = async (task, start) => {
      let ended: Operation | undefined;
      await attempt(async () => {
        const started = await start();
        try {
          ended = await task.wait(started, (operation) => show(operation.id, bannerOf(operation)));
        } catch (error) {
          // Its progress bar would stand for ever.
          setMessages(without(started.id));
          throw error;
        }
      });
      return ended;
    };
    return { ask, attempt, follow, tell: (content: string) => show('note', { type: 'success', content }) };
  }, [mutate]);

  return (
    <Context.Provider value={{ ...actions, messages }}>
      {children}
      {question && <QuestionDialog {...question} />}
    </Context.Provider>
  );
}
