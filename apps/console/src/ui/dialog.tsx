// A button that asks before it acts.
import { useEffect, useId, useRef, useState, type ReactNode } from 'react';
import { Button, type ButtonProps } from './button';
import { Failure } from './callout';
import { onSubmitOf, type Values } from './form';
import { useAction } from './use-action';

interface DialogProps {
  title: string;
  isWide?: boolean;
  onClose(): void;
  children: ReactNode;
}

/** The browser keeps the focus inside, closes it on Escape, and then gives the focus back. */
export function Dialog({ title, isWide, onClose, children }: DialogProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => {
    const element = dialog.current!;
    const close = (): void => element.close();
    element.showModal();
    addEventListener('popstate', close);
    return () => removeEventListener('popstate', close);
  }, []);
  return (
    <dialog ref={dialog} className={isWide ? 'wide' : undefined} aria-labelledby={id} onClose={onClose}>
      <h2 id={id}>{title}</h2>
      {children}
    </dialog>
  );
}

export function CloseButton({ children }: { children: ReactNode }): ReactNode {
  return (
    <button type="button" className="button" onClick={({ currentTarget }) => currentTarget.closest('dialog')!.close()}>
      {children}
    </button>
  );
}

/** Its children are drawn anew at each opening, so what they note as they are first drawn is what the person is asked about. */
export function DialogButton({
  text,
  title,
  isWide,
  children,
  ...button
}: ButtonProps & { text: string; title: string; isWide?: boolean }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const wasUsed = useRef(false);
  const open = (): void => {
    wasUsed.current = true;
    setOpen(true);
  };
  // An action may take its own button away, as a resume does. The keyboard then goes on from the top of the view.
  useEffect(
    () => () => {
      if (wasUsed.current && document.activeElement === document.body)
        document.querySelector('main')?.focus({ preventScroll: true });
    },
    [],
  );
  return (
    <>
      <Button {...button} onClick={open}>
        {text}
      </Button>
      {isOpen && (
        <Dialog title={title} isWide={isWide} onClose={() => setOpen(false)}>
          {children}
        </Dialog>
      )}
    </>
  );
}

interface FormProps {
  confirm: string;
  isDanger?: boolean;
  /** Why it cannot be sent yet. */
  whyNot?: string;
  /** Returns what it has done, in words. */
  act(values: Values): Promise<string>;
  children: ReactNode;
}

/** The content of a dialog. It closes once its action has succeeded, and keeps what was typed where that fails. */
export function DialogForm({ confirm, isDanger, whyNot, act, children }: FormProps): ReactNode {
  const form = useRef<HTMLFormElement>(null);
  const action = useAction(act, () => form.current?.closest('dialog')!.close());
  return (
    <form ref={form} onSubmit={onSubmitOf(action.start)}>
      <div className="dialog-body stack" inert={action.isBusy}>
        {children}
      </div>
      <div className="dialog-foot stack">
        <Failure error={action.error} />
        {action.isBusy && (
          <p className="muted overdue">
            This takes a while. It goes on if you close this dialog, but keep the tab open.
          </p>
        )}
        <div className="actions">
          {/* A call that is under way cannot be taken back. */}
          <CloseButton>{action.isBusy ? 'Close' : 'Cancel'}</CloseButton>
          <Button type="submit" look={isDanger ? 'danger' : 'primary'} whyNot={whyNot} isBusy={action.isBusy}>
            {confirm}
          </Button>
        </div>
      </div>
    </form>
  );
}

/** The value as it was when the component was first drawn. */
export const useSnapshot = <Value,>(value: Value): Value => useState(value)[0];
