import { useState, type ReactNode } from 'react';
import { ONCE } from '../../api/cache';
import { api, T } from '../../api/client';
import { useTenant } from '../../session/caller';
import { counted, sentence } from '../../text/names';
import { Button } from '../../ui/button';
import { Callout } from '../../ui/callout';
import { CloseButton } from '../../ui/dialog';
import { Field, onSubmitOf } from '../../ui/form';
import { Loaded } from '../../ui/loaded';
import { Facts } from '../../ui/page';

export function Verifying(): ReactNode {
  const [kept, setKept] = useState<string>();
  const [seq, hash] = kept?.split(':') ?? [];
  const params = { path: { tenant: useTenant() }, query: kept ? { seq: Number(seq), hash } : {} };
  const query = api.useQuery('get', `${T}/history/verify`, { params }, ONCE);
  return (
    <form onSubmit={onSubmitOf((values) => setKept(values.optional('head')))}>
      <div className="dialog-body stack">
        <Loaded query={query} waiting="Computing every hash again…">
          {({ intact, entries, head, checkpoint, brokenAt, message }) => (
            <>
              <Callout tone={intact ? 'good' : 'bad'} isUrgent>
                <strong>
                  {intact ? 'The chain is intact.' : `The chain is broken${brokenAt ? ` at entry ${brokenAt}` : ''}.`}
                </strong>{' '}
                {counted(entries, 'entry is', 'entries are')} sound
                {intact && kept && ', and the head that you kept is among them'}. {message && sentence(message)}
              </Callout>
              <Facts
                facts={{
                  Head: <code>{`${head.seq}:${head.hash}`}</code>,
                  'Last removed by retention': checkpoint && <code>{`${checkpoint.seq}:${checkpoint.hash}`}</code>,
                }}
              />
            </>
          )}
        </Loaded>
        <Field
          label="A head that you kept"
          name="head"
          pattern="\s*\d+:[0-9a-f]{64}\s*"
          placeholder="SEQ:HASH"
          required
          hint="Whoever can write to the database can rewrite the whole chain. A head that was kept elsewhere shows that."
        />
      </div>
      <div className="dialog-foot actions">
        <CloseButton>Close</CloseButton>
        <Button type="submit">Check against it</Button>
      </div>
    </form>
  );
}
