import { Container, Header, SpaceBetween } from '@cloudscape-design/components';
import { passagesOf } from '../../client/remedies.ts';
import { unique } from '../../lib/general/collections.ts';
import { number, t } from '../language.ts';
import { Copyable, Verbatim } from '../parts/text.tsx';

const Problem = ({ problem }: { problem: string }) => (
  <li>
    {passagesOf(problem).map(({ kind, text }, at) => (
      // biome-ignore lint/suspicious/noArrayIndexKey: a text's passages never move, and two may be alike
      <div key={at}>{kind === 'statement' ? <Copyable text={text} /> : <Verbatim>{text}</Verbatim>}</div>
    ))}
  </li>
);

function Section({ title, hint, entries }: { title: string; hint?: string; entries: string[] }) {
  const header = (
    <Header counter={`(${number(entries.length)})`} description={hint}>
      {title}
    </Header>
  );
  return (
    <Container header={header}>
      <ul className="problems" aria-label={title}>
        {unique(entries).map((problem) => (
          <Problem key={problem} problem={problem} />
        ))}
      </ul>
    </Container>
  );
}

export const CutoverProblems = ({ problems = [], warnings = [] }: { problems?: string[]; warnings?: string[] }) => (
  <SpaceBetween size="l">
    {problems.length > 0 && <Section key="problems" title={t('problems')} entries={problems} />}
    {warnings.length > 0 && (
      <Section key="warnings" title={t('warnings')} hint={t('warningsHint')} entries={warnings} />
    )}
  </SpaceBetween>
);
