// A secret that the service gives only once. It is kept in the cache, so that one which comes after its view was left is
// still shown on the way back.
import { skipToken, useQuery } from '@tanstack/react-query';
import { Copy } from 'lucide-react';
import type { ReactNode } from 'react';
import { queryClient } from '../../api/cache';
import { useTenant } from '../../session/caller';
import { Button } from '../../ui/button';
import { CloseButton, Dialog } from '../../ui/dialog';
import { notify } from '../../ui/notices';

type Noun = 'token' | 'secret';

interface Secret {
  title: string;
  text: string;
}

const useKey = (noun: Noun): string[] => ['new', noun, useTenant()];

export function useShowSecret(noun: Noun): (secret: Secret | null) => void {
  const queryKey = useKey(noun);
  return (secret) => void queryClient.setQueryData(queryKey, secret);
}

export function NewSecret({ noun }: { noun: Noun }): ReactNode {
  const secret = useQuery<Secret | null>({ queryKey: useKey(noun), queryFn: skipToken, gcTime: Infinity }).data;
  const showSecret = useShowSecret(noun);
  if (!secret) return null;
  const copy = (): void =>
    void navigator.clipboard.writeText(secret.text).then(
      () => notify(`The ${noun} is copied.`),
      () => notify(`The browser does not let this page copy. Select the ${noun}, and copy it yourself.`),
    );
  return (
    <Dialog title={secret.title} onClose={() => showSecret(null)}>
      <div className="dialog-body stack">
        <p>Copy it now: it is not shown again.</p>
        <code className="card secret">{secret.text}</code>
      </div>
      <div className="dialog-foot actions">
        {isSecureContext && (
          <Button icon={Copy} look="primary" onClick={copy}>
            Copy
          </Button>
        )}
        <CloseButton>Done</CloseButton>
      </div>
    </Dialog>
  );
}
