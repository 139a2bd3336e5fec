// Filters by any of many fields. Several fields combine with "and", and several values of one with "or".
import { ListFilter, X } from 'lucide-react';
import { useId, useState, type ReactNode } from 'react';
import { useAddress } from '../addresses/use-address';
import { exactTime } from '../text/times';
import { visible } from '../text/values';
import { Button } from './button';
import { onSubmitOf } from './form';

export interface FilterField {
  label: string;
  example?: string;
  suggestions?: readonly string[];
  /** It has one value, a time. */
  isTime?: boolean;
}

function shownValue({ isTime }: FilterField, value: string): string {
  return isTime && !Number.isNaN(Date.parse(value)) ? exactTime(new Date(value)) : visible(value);
}

export function FieldFilters({ fields }: { fields: Record<string, FilterField> }): ReactNode {
  const address = useAddress();
  const names = Object.keys(fields);
  const [name, setName] = useState(names[0]!);
  const [text, setText] = useState('');
  const listId = useId();
  const field = fields[name]!;
  const applied = names.flatMap((one) => (address.all(one) ?? []).map((value) => ({ name: one, value })));

  const add = (): void => {
    if (!text.trim()) return;
    address.go({ [name]: field.isTime ? new Date(text).toISOString() : [...(address.all(name) ?? []), text.trim()] });
    setText('');
  };
  const remove = (from: string, value: string): void =>
    address.go({ [from]: address.all(from)?.filter((one) => one !== value) });

  return (
    <>
      <form className="field-filter" onSubmit={onSubmitOf(add)}>
        <select
          aria-label="Filter by"
          hidden={names.length === 1}
          value={name}
          onChange={({ target }) => {
            setName(target.value);
            setText('');
          }}
        >
          {names.map((one) => (
            <option key={one} value={one}>
              {fields[one]!.label}
            </option>
          ))}
        </select>
        <input
          aria-label={field.label}
          {...(field.isTime ? { type: 'datetime-local', step: 1, max: '9999-12-31T23:59' } : { type: 'text' })}
          list={field.suggestions && listId}
          placeholder={names.length === 1 ? field.label : field.example && `such as ${field.example}`}
          autoCapitalize="off"
          spellCheck={false}
          value={text}
          onChange={({ target }) => setText(target.value)}
        />
        <datalist id={listId}>
          {field.suggestions?.map((value) => (
            <option key={value} value={value} />
          ))}
        </datalist>
        <Button type="submit" icon={ListFilter}>
          Filter
        </Button>
      </form>
      {applied.length > 0 && (
        <div className="chips" role="group" aria-label="Filters in force">
          {applied.map(({ name: one, value }) => (
            <button key={`${one}=${value}`} type="button" title="Remove this filter" onClick={() => remove(one, value)}>
              <span>
                <span className="muted">{fields[one]!.label}</span> {shownValue(fields[one]!, value)}
              </span>
              <X />
            </button>
          ))}
          <Button look="quiet" onClick={() => address.go(Object.fromEntries(names.map((one) => [one, undefined])))}>
            Clear
          </Button>
        </div>
      )}
    </>
  );
}
