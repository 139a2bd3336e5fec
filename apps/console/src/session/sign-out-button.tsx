import { LogOut } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from '../ui/button';
import { notify } from '../ui/notices';
import { signOut } from './signing-in';

export function SignOutButton(): ReactNode {
  const leave = (): void => void signOut().catch((error: Error) => notify(`You are still signed in: ${error.message}`));
  return (
    <Button look="quiet" icon={LogOut} onClick={leave}>
      Sign out
    </Button>
  );
}
