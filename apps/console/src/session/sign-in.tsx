import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { api } from '../api/client';
import { hasStatus } from '../api/failures';
import { Cover } from '../shell/cover';
import { Button } from '../ui/button';
import { Callout, Failure } from '../ui/callout';
import { Field, onSubmitOf } from '../ui/form';
import { signInWith } from './signing-in';

export function SignIn({ hasEnded }: { hasEnded: boolean }): ReactNode {
  const methods = api.useQuery('get', '/auth/methods', undefined, { refetchInterval: false });
  const signIn = useMutation({ mutationFn: signInWith, gcTime: 0 });
  const hasProvider = methods.data?.provider;
  const returnTo = new URLSearchParams({ returnTo: location.pathname + location.search });
  const error = hasStatus(signIn.error, 401) ? new Error('This token is wrong, expired or revoked.') : signIn.error;
  return (
    <Cover title="Sign in to Plumbline">
      {hasEnded && <Callout tone="warn">Your session has ended. Sign in again to go on where you were.</Callout>}
      {hasProvider && (
        <>
          <a className="button primary" href={`/auth/login?${returnTo}`}>
            Sign in with your provider
          </a>
          <p className="divider">or</p>
        </>
      )}
      <form className="stack" onSubmit={onSubmitOf((values) => signIn.mutate(values.text('token')))}>
        <Field label="Token" name="token" type="password" required hint="An owner of your tenant can make you one." />
        <Failure error={error} />
        <Button type="submit" look={hasProvider ? undefined : 'primary'} isBusy={signIn.isPending}>
          Sign in with a token
        </Button>
      </form>
    </Cover>
  );
}
