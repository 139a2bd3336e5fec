// One entry of the history: a line that unfolds to all of its fields.
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useLinks } from '../../addresses/links';
import type { HistoryEntry } from '../../api/types';
import { Changes, Document } from '../../diff/changes';
import { childName, childPlace, distinct, userName } from '../../text/names';
import { withLocalTimes } from '../../text/times';
import { prose, shortened, shortName, visible } from '../../text/values';
import { Fold } from '../../ui/fold';
import { Facts } from '../../ui/page';
import { Source } from '../../ui/source';
import { Time } from '../../ui/time';
import { ENTRY_TYPES } from './entry-types';

const isEdit = ({ type }: HistoryEntry): boolean => type.startsWith('drift.');

function whoOf(entry: HistoryEntry): string {
  const { users = [], actor, changes = [] } = entry;
  const isFinding = ['drift.detected', 'drift.changed', 'drift.allowed'].includes(entry.type);
  const managers = isFinding ? changes.flatMap(({ manager }) => manager ?? []) : [];
  return visible(distinct(users.length ? users.map(userName) : actor ? [actor] : managers).join(', '));
}

function gistOf({ type, condition, message, changes = [], generation }: HistoryEntry): string {
  if (condition) return `${condition.type} is ${condition.status} (${condition.reason})`;
  if (type === 'composition.updated') return [`revision ${generation}`, message].filter(Boolean).join(': ');
  return (
    message ??
    changes
      .slice(0, 5)
      .map(({ path }) => (path === '.' ? 'the whole object' : path))
      .join(', ')
  );
}

function Details({ entry }: { entry: HistoryEntry }): ReactNode {
  const { workspace, composition, child, record, source, message, changes = [], omittedChanges, object, kept } = entry;
  const links = useLinks();
  const facts = {
    Entry: entry.seq,
    Type: <code>{entry.type}</code>,
    Workspace: workspace && <Link href={links.workspace(workspace)}>{workspace}</Link>,
    Composition: workspace && composition && (
      <Link href={links.composition(workspace, composition)}>{composition}</Link>
    ),
    Revision: entry.generation,
    Namespace: child && childPlace(child, workspace),
    Actor: entry.actor,
    'Impersonated by': distinct(entry.users?.flatMap(({ impersonatedBy }) => impersonatedBy ?? []) ?? []).join(', '),
    Source: source && <Source source={source} />,
    'Drift record': record && <Link href={links.record(record)}>{record.slice(0, 8)}</Link>,
    Since: entry.since && <Time at={entry.since} isExact />,
    Until: entry.until && <Time at={entry.until} isExact />,
    "Object's digest": entry.objectDigest && <code>{entry.objectDigest}</code>,
    Hash: <code title={entry.hash}>{entry.hash.slice(0, 16)}…</code>,
  };
  return (
    <>
      {message && <p className="message">{prose(message)}</p>}
      <Facts facts={facts} />
      {(changes.length > 0 || omittedChanges) && (
        <Changes changes={changes} omitted={omittedChanges} direction={isEdit(entry) ? 'edit' : 'apply'} />
      )}
      {(object ?? kept) && (
        <div className="folds">
          {object && (
            <Fold summary="The manifest as it was applied">
              <Document value={object} />
            </Fold>
          )}
          {kept && (
            <Fold summary="Allowed values that stayed">
              <Changes changes={kept.changes} omitted={kept.omittedChanges} direction="edit" />
            </Fold>
          )}
        </div>
      )}
    </>
  );
}

interface Props {
  entry: HistoryEntry;
  /** The reader knows which composition it is about. */
  isWithin?: boolean;
  onToggle(isOpen: boolean): void;
}

export function Entry({ entry, isWithin, onToggle }: Props): ReactNode {
  const { time, type, child, composition, workspace } = entry;
  const [text, tone = 'quiet'] = ENTRY_TYPES[type] ?? [type];
  const place = !isWithin && [composition, workspace].filter(Boolean).join(' in ');
  const rest = [place, shortened(visible(withLocalTimes(gistOf(entry))), 200)].filter(Boolean).join(' · ');
  const summary = (
    <span className="entry">
      <Time at={time} isExact />
      <span className={`entry-type tone-${tone}`}>{text}</span>
      <span className="entry-gist">
        {child && `${childName(child)}${rest ? ' · ' : ''}`}
        <span className="muted">{rest}</span>
      </span>
      <span className="entry-who" title={whoOf(entry)}>
        {shortName(whoOf(entry), 36)}
      </span>
    </span>
  );
  return (
    <Fold summary={summary} onToggle={onToggle}>
      <Details entry={entry} />
    </Fold>
  );
}
