import { FileText, X } from 'lucide-react';
import { useState, type ClipboardEvent, type ReactNode } from 'react';
import { number } from '../../text/names';
import { Button } from '../../ui/button';
import { Field, TextArea } from '../../ui/form';
import type { Draft } from './drafts';

/** A text box freezes the page for seconds over a text of some megabytes, so a longer paste is held like a file. */
const MAX_PASTE = { length: 100_000, lines: 3000 };

type Yaml = Pick<Draft, 'text' | 'file'>;

export function YamlInput({ yaml, onChange }: { yaml: Yaml; onChange(yaml: Yaml): void }): ReactNode {
  const [refusal, setRefusal] = useState<string>();
  const { text, file } = yaml;
  if (file) {
    return (
      <div className="card file">
        <FileText />
        <span>
          <strong>{file.name}</strong> <span className="muted">{number(file.size)} bytes</span>
        </span>
        <Button icon={X} onClick={() => onChange({ text, file: undefined })}>
          Remove
        </Button>
      </div>
    );
  }
  const onPaste = (event: ClipboardEvent<HTMLTextAreaElement>): void => {
    const pasted = event.clipboardData.getData('text');
    if (pasted.length <= MAX_PASTE.length && pasted.split('\n').length <= MAX_PASTE.lines) return;
    event.preventDefault();
    const { selectionStart, selectionEnd } = event.currentTarget;
    onChange({
      text,
      file: new File([text.slice(0, selectionStart), pasted, text.slice(selectionEnd)], 'The pasted text'),
    });
  };
  const onFile = (chosen: File | undefined): void => {
    setRefusal(chosen?.size === 0 ? `${chosen.name} is empty.` : undefined);
    if (chosen?.size) onChange({ text, file: chosen });
  };
  return (
    <>
      <TextArea
        label="YAML"
        hint="Kubernetes objects, which replace all of its manifests. Or a composition's spec, which replaces the fields that it gives."
        rows={14}
        required
        value={text}
        onPaste={onPaste}
        onChange={({ target }) => onChange({ text: target.value })}
      />
      <Field
        label="Or a file"
        hint={refusal}
        type="file"
        accept=".yaml,.yml,.json"
        onChange={({ target }) => onFile(target.files?.[0])}
      />
    </>
  );
}
