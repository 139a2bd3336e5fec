// Fields keep their own values, which are read when the form is sent.
import { useId, type ComponentProps, type ReactNode, type SubmitEventHandler } from 'react';

export interface Values {
  /** Without the spaces around it. */
  text(name: string): string;
  /** Undefined where it is empty. */
  optional(name: string): string | undefined;
  /** What commas or spaces divide, or undefined where there is nothing. */
  words(name: string): string[] | undefined;
  isTicked(name: string): boolean;
}

function valuesOf(form: HTMLFormElement): Values {
  const data = new FormData(form);
  const text = (name: string): string => String(data.get(name) ?? '').trim();
  return {
    text,
    optional: (name) => text(name) || undefined,
    words: (name) =>
      text(name)
        ? text(name)
            .split(/[\s,]+/)
            .filter(Boolean)
        : undefined,
    isTicked: (name) => data.has(name),
  };
}

export function onSubmitOf(handle: (values: Values) => void): SubmitEventHandler<HTMLFormElement> {
  return (event) => {
    event.preventDefault();
    handle(valuesOf(event.currentTarget));
  };
}

interface Labelled {
  label: string;
  hint?: ReactNode;
}

function Labelling({
  label,
  hint,
  children,
}: Labelled & { children(ids: { id: string; 'aria-describedby'?: string }): ReactNode }): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, 'aria-describedby': hint ? `${id}-hint` : undefined })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

const VERBATIM = { autoComplete: 'off', autoCapitalize: 'off', spellCheck: false };

export function Field({ label, hint, ...input }: Labelled & ComponentProps<'input'>): ReactNode {
  // Values are trimmed, so spaces alone do not fill a field.
  const pattern = input.required ? '.*\\S.*' : undefined;
  return (
    <Labelling label={label} hint={hint}>
      {(ids) => <input {...VERBATIM} pattern={pattern} {...input} {...ids} />}
    </Labelling>
  );
}

export function NameField({ mayHaveDots, ...input }: { mayHaveDots?: boolean } & ComponentProps<'input'>): ReactNode {
  const [pattern, marks] = mayHaveDots
    ? ['[a-z0-9][a-z0-9.\\-]*', 'hyphens and dots']
    : ['[a-z0-9][a-z0-9\\-]*', 'and hyphens'];
  return (
    <Field
      label="Name"
      name="name"
      {...input}
      required
      pattern={`\\s*${pattern}\\s*`}
      hint={`Lower-case letters, digits, ${marks}.`}
    />
  );
}

export function TextArea({ label, hint, ...area }: Labelled & ComponentProps<'textarea'>): ReactNode {
  return (
    <Labelling label={label} hint={hint}>
      {(ids) => <textarea {...VERBATIM} wrap="off" {...area} {...ids} />}
    </Labelling>
  );
}

type ChoiceProps = Labelled & ComponentProps<'select'> & { choices: [value: string, text: string][] };

export function Choice({ label, hint, choices, ...select }: ChoiceProps): ReactNode {
  return (
    <Labelling label={label} hint={hint}>
      {(ids) => (
        <select {...select} {...ids}>
          {choices.map(([value, text]) => (
            <option key={value} value={value}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Labelling>
  );
}

export function Tick({ children, ...input }: ComponentProps<'input'>): ReactNode {
  return (
    <label className="tick">
      <input type="checkbox" {...input} />
      <span>{children}</span>
    </label>
  );
}

/** The form cannot be sent until the name is typed. */
export function TypeToConfirm({ name }: { name: string }): ReactNode {
  const check = ({ target }: { target: HTMLInputElement }): void =>
    target.setCustomValidity(target.value.trim() === name ? '' : `Type ${name}.`);
  return <Field label={`Type ${name} to confirm`} required onChange={check} />;
}
