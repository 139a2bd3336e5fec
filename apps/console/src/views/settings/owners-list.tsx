import { Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { useWhyNot } from '../../session/caller';
import { DialogButton } from '../../ui/dialog';
import { Empty } from '../../ui/loaded';

interface Props {
  noun: 'token' | 'grant' | 'subscription';
  lead: string;
  /** The content of the dialog that creates one. */
  form: ReactNode;
  /** The list. It is drawn for an owner alone. */
  children: ReactNode;
}

export function OwnersList({ noun, lead, form, children }: Props): ReactNode {
  const whyNot = useWhyNot({ role: 'owner' });
  return (
    <>
      <div className="toolbar">
        <p className="muted">{lead}</p>
        <span className="end">
          <DialogButton text={`Create a ${noun}`} title={`Create a ${noun}`} look="primary" icon={Plus} whyNot={whyNot}>
            {form}
          </DialogButton>
        </span>
      </div>
      {whyNot ? <Empty title={`Only an owner sees the ${noun}s`}>{whyNot}</Empty> : children}
    </>
  );
}
