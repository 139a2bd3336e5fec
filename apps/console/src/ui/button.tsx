import type { LucideIcon } from 'lucide-react';
import type { MouseEvent, ReactNode } from 'react';
import { notify } from './notices';

export interface ButtonProps {
  children: ReactNode;
  look?: 'primary' | 'danger' | 'quiet';
  icon?: LucideIcon;
  type?: 'submit';
  /** For one of several buttons that read alike. */
  label?: string;
  /** Disables it. It stays within reach of the keyboard and of a finger, which cannot hover, and tells this when pressed. */
  whyNot?: string;
  isBusy?: boolean;
  onClick?(): void;
}

export function Button({ children, look, icon: Icon, type, label, whyNot, isBusy, onClick }: ButtonProps): ReactNode {
  const isDisabled = whyNot !== undefined || isBusy;
  const press = (event: MouseEvent): void => {
    if (!isDisabled) return onClick?.();
    event.preventDefault();
    if (whyNot) notify(whyNot);
  };
  return (
    <button
      type={type ?? 'button'}
      className={`button ${look ?? ''}`}
      aria-label={label}
      aria-disabled={isDisabled || undefined}
      aria-busy={isBusy || undefined}
      title={whyNot}
      onClick={press}
    >
      {Icon && <Icon />}
      {children}
    </button>
  );
}
