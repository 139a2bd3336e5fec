import type { ReactNode } from 'react';
import type { Line } from './rows';

const SIGNS = { same: ' ', removed: '−', added: '+' };

export function DiffLine({ type, text, from, to, label }: Line & { label?: string }): ReactNode {
  return (
    <div className={`diff-line ${type}`}>
      {label === undefined ? (
        <>
          <span className="diff-number">{from}</span>
          <span className="diff-number">{to}</span>
        </>
      ) : (
        <span className="diff-label">{label}</span>
      )}
      <span className="diff-sign">{SIGNS[type]}</span>
      <span className="diff-text">{text}</span>
    </div>
  );
}
