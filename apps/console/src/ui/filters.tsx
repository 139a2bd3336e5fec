// Controls that narrow a list, by changing the address.
import { Check, Search } from 'lucide-react';
import { useEffect, useRef, type ReactNode } from 'react';
import { useAddress } from '../addresses/use-address';

const TYPING_MS = 200;

export function SearchBox({ label }: { label: string }): ReactNode {
  const address = useAddress();
  const value = address.one('q') ?? '';
  const input = useRef<HTMLInputElement>(null);
  const timer = useRef<number>(undefined);
  const latest = useRef(address);
  useEffect(() => void (latest.current = address));
  useEffect(() => () => clearTimeout(timer.current), []);

  // The back button changes the address, and the box follows, unless someone has typed on meanwhile.
  useEffect(() => {
    if (timer.current === undefined && input.current!.value.trim() !== value) input.current!.value = value;
  }, [value]);

  const search = (text: string): void => {
    clearTimeout(timer.current);
    timer.current = window.setTimeout(() => {
      timer.current = undefined;
      // One search is one step back, however many keys it took.
      latest.current.go({ q: text.trim() || undefined }, { replace: latest.current.one('q') !== undefined });
    }, TYPING_MS);
  };
  return (
    <div className="search">
      <Search />
      <input
        ref={input}
        type="search"
        aria-label={label}
        placeholder={label}
        maxLength={400}
        autoCapitalize="off"
        spellCheck={false}
        defaultValue={value}
        onChange={({ target }) => search(target.value)}
      />
    </div>
  );
}

interface TogglesProps {
  label: string;
  param: string;
  /** The text of each value. */
  choices: Record<string, ReactNode>;
}

/** Any number of them may be on. With none, the list is not narrowed. */
export function Toggles({ label, param, choices }: TogglesProps): ReactNode {
  const address = useAddress();
  const chosen = address.all(param) ?? [];
  const toggled = (value: string): string[] =>
    chosen.includes(value) ? chosen.filter((one) => one !== value) : [...chosen, value];
  return (
    <div className="toggles" role="group" aria-label={label}>
      {Object.entries(choices).map(([value, text]) => (
        <button
          key={value}
          type="button"
          aria-pressed={chosen.includes(value)}
          onClick={() => address.go({ [param]: toggled(value) })}
        >
          {chosen.includes(value) && <Check />}
          {text}
        </button>
      ))}
    </div>
  );
}

/** The values of a parameter that are among `known`. */
export function useChosen<Value extends string>(param: string, known: readonly Value[]): Value[] | undefined {
  const given = useAddress().all(param);
  const chosen = known.filter((value) => given?.includes(value));
  return chosen.length ? chosen : undefined;
}
