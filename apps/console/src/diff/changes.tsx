// The changes of a drift record, a plan or an entry: each path, with both of its values.
import { lazy, Suspense, type ReactNode } from 'react';
import type { Change } from '../api/types';
import { CrashGuard } from '../shell/crash-guard';
import { counted, number } from '../text/names';
import { valueText, visible } from '../text/values';
import { FieldPath } from '../ui/field-path';
import { InSteps } from '../ui/in-steps';
import { Loading } from '../ui/loaded';
import { DiffLine } from './diff-line';

const LineDiff = lazy(() => import('./line-diff'));

/** An edit goes from what was expected to what was found. An apply goes the other way. */
export type Direction = 'edit' | 'apply';

interface Side {
  label: string;
  type: 'removed' | 'added';
  value: unknown;
  /** In place of a value that was too large to keep. */
  excerpt: Change['expectedExcerpt'];
}

function sidesOf(change: Change, direction: Direction): [Side, Side] {
  const expected = { value: change.expected, excerpt: change.expectedExcerpt };
  const found = { value: change.found, excerpt: change.foundExcerpt };
  const isEdit = direction === 'edit';
  return [
    { type: 'removed', ...(isEdit ? { label: 'expected', ...expected } : { label: 'before', ...found }) },
    { type: 'added', ...(isEdit ? { label: 'found', ...found } : { label: 'after', ...expected }) },
  ];
}

function takesLines(value: unknown): boolean {
  if (typeof value === 'string') return value.length > 500 || value.includes('\n');
  return typeof value === 'object' && JSON.stringify(value).length > 80;
}

function Lines({ from, to }: { from: unknown; to: unknown }): ReactNode {
  return (
    <CrashGuard>
      <Suspense fallback={<Loading>Comparing…</Loading>}>
        <LineDiff from={from} to={to} />
      </Suspense>
    </CrashGuard>
  );
}

function OneSide({ label, type, value, excerpt }: Side): ReactNode {
  if (excerpt) {
    return (
      <p className="diff-note">
        {type === 'added' ? '+' : '−'} {label}: {counted(excerpt.bytes, 'byte')}, of which only the lines that differ
        are kept
        {excerpt.omittedLines > 0 && `, without ${number(excerpt.omittedLines)} of them`}
      </p>
    );
  }
  if (takesLines(value))
    return type === 'added' ? <Lines from={undefined} to={value} /> : <Lines from={value} to={undefined} />;
  return <DiffLine type={value === undefined ? 'same' : type} label={label} text={valueText(value) || '(absent)'} />;
}

/** The kept lines of both sides by their numbers, so that a line stands beside the one that replaces it. */
function ExcerptLines({ sides }: { sides: Side[] }): ReactNode {
  const lines = sides.flatMap(({ type, excerpt }) => excerpt?.lines.map((line) => ({ type, ...line })) ?? []);
  return (
    <InSteps items={lines.sort((a, b) => a.number - b.number)} step={100}>
      {(shown) =>
        shown.map(({ type, number: line, text }) => (
          <DiffLine
            key={`${type} ${line}`}
            type={type}
            text={visible(text)}
            {...(type === 'added' ? { to: line } : { from: line })}
          />
        ))
      }
    </InSteps>
  );
}

function Values({ change, direction }: { change: Change; direction: Direction }): ReactNode {
  const [from, to] = sidesOf(change, direction);
  if (direction === 'edit' && change.path === '.' && change.change === 'removed')
    return <DiffLine type="removed" label="found" text="The object was missing" />;
  if (from.excerpt || to.excerpt || !(takesLines(from.value) || takesLines(to.value))) {
    return (
      <>
        <OneSide {...from} />
        <OneSide {...to} />
        <ExcerptLines sides={[from, to]} />
      </>
    );
  }
  return (
    <>
      <p className="diff-note">
        − {from.label}, + {to.label}
      </p>
      <Lines from={from.value} to={to.value} />
    </>
  );
}

interface Props {
  changes: Change[];
  omitted?: number;
  direction: Direction;
  /** Who made the change at each path. */
  authors?: { path: string; names: string[] }[];
}

export function Changes({ changes, omitted, direction, authors = [] }: Props): ReactNode {
  const byOf = ({ path, manager }: Change): string => {
    const names = authors.find((one) => one.path === path)?.names.join(' or ');
    return [names && `by ${names}`, direction === 'edit' && manager && `with ${manager}`].filter(Boolean).join(' ');
  };
  return (
    <div className="stack">
      <InSteps items={changes} step={20}>
        {(shown) =>
          shown.map((change, index) => (
            <div key={`${index} ${change.path}`} className="diff">
              <div className="diff-head">
                {change.path === '.' ? <strong>The whole object</strong> : <FieldPath path={change.path} />}
                <span className="muted">{visible(byOf(change))}</span>
              </div>
              <Values change={change} direction={direction} />
            </div>
          ))
        }
      </InSteps>
      {Boolean(omitted) && <p className="muted">And {counted(omitted!, 'more change')}, which did not fit.</p>}
    </div>
  );
}

/** A whole value as YAML, such as a manifest or a rule. */
export function Document({ value }: { value: unknown }): ReactNode {
  return (
    <div className="diff document">
      <Lines from={undefined} to={value} />
    </div>
  );
}
