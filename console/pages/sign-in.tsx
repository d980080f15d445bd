import { Button, Container, Form, Header } from '@cloudscape-design/components';
import { type FormEvent, useState } from 'react';
import { t } from '../language.ts';
import { TextField } from '../parts/fields.tsx';

export function SignInPage({ error, onSubmit }: { error?: string; onSubmit(token: string): void }) {
  const [token, setToken] = useState('');
  function submit(event: FormEvent) {
    event.preventDefault();
    onSubmit(token.trim());
  }
  return (
    <main className="sign-in">
      <Container header={<Header variant="h1">{t('signIn')}</Header>}>
        <form onSubmit={submit}>
          <Form actions={<Button variant="primary">{t('signIn')}</Button>} errorText={error}>
            <TextField
              label={t('token')}
              hint={t('tokenHint')}
              type="password"
              autoFocus
              value={token}
              onChange={setToken}
            />
          </Form>
        </form>
      </Container>
    </main>
  );
}
