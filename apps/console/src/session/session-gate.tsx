import { useQuery } from '@tanstack/react-query';
import { useEffect, useState, type ReactNode } from 'react';
import { POLL_MS, queryClient } from '../api/cache';
import { sessionEvents } from '../api/client';
import { Cover } from '../shell/cover';
import { Loaded } from '../ui/loaded';
import { CallerContext } from './caller';
import { SignIn } from './sign-in';
import { CALLER_KEY, readCaller } from './signing-in';

function checkSession(): void {
  void queryClient.invalidateQueries({ queryKey: CALLER_KEY }, { cancelRefetch: false });
}

/** Nothing that one caller has read is shown to the next. */
function forgetReads(): void {
  queryClient.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== CALLER_KEY[0] });
}

/** Shows the sign-in in place of its children while nobody is signed in. The address stays, so a person goes on where they were. */
export function SessionGate({ children }: { children: ReactNode }): ReactNode {
  const query = useQuery({
    queryKey: CALLER_KEY,
    queryFn: readCaller,
    refetchInterval: ({ state }) => (state.data === null ? false : state.data ? POLL_MS : 2000),
  });
  const caller = query.data;
  // Another tab may sign in as someone else, whose cookie this one then has too.
  const identity = caller && JSON.stringify([caller.name, caller.access]);
  const [shown, setShown] = useState({ identity, hadSession: false });
  if (shown.identity !== identity) {
    if (shown.identity) forgetReads();
    setShown({ identity, hadSession: shown.hadSession || Boolean(shown.identity) });
  }

  useEffect(() => {
    if (!identity) return;
    sessionEvents.addEventListener('refused', checkSession);
    return () => sessionEvents.removeEventListener('refused', checkSession);
  }, [identity]);

  // Each tab tells the others whom it has found, so that none goes on acting in another's name.
  useEffect(() => {
    if (identity === undefined) return;
    const channel = new BroadcastChannel('caller');
    channel.onmessage = ({ data }) => data !== identity && checkSession();
    channel.postMessage(identity);
    return () => channel.close();
  }, [identity]);

  if (caller === null) return <SignIn hasEnded={shown.hadSession} />;
  if (!caller) {
    return (
      <Cover title="Plumbline">
        <Loaded query={query}>{() => null}</Loaded>
      </Cover>
    );
  }
  return (
    <CallerContext key={identity} value={caller}>
      {children}
    </CallerContext>
  );
}
