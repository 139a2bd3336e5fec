// The refusal of a change to an immutable field, in one line. The server's own may quote the whole object, or not name the field.
import type { FieldCause, KubeError } from '@plumbline/kube';
import {
  fieldOf,
  firstFew,
  isObject,
  RECREATE_ANNOTATION,
  storableText,
  type Json,
  type KubeObject,
} from '@plumbline/model';
import { deletesItsClaims, destroysContents } from './removal';

const IMMUTABLE =
  /\bimmutable\b|may not (change|be changed|be updated)|cannot (change|be changed|be modified)|updates to .* are forbidden/i;

/** Where the server refuses a whole `spec`, these are the fields of it that may change. */
const MUTABLE: Record<string, string[]> = {
  StatefulSet: [
    'replicas',
    'ordinals',
    'template',
    'updateStrategy',
    'revisionHistoryLimit',
    'persistentVolumeClaimRetentionPolicy',
    'minReadySeconds',
  ],
  PersistentVolumeClaim: ['resources', 'volumeAttributesClassName'],
  Pod: ['activeDeadlineSeconds', 'tolerations', 'terminationGracePeriodSeconds'],
};

/** The server's own words. An invalid value is quoted before them, and may itself say "immutable". A diff may follow them. */
function wordsOf({ reason, message }: FieldCause): string {
  const [line = ''] = message.split('\n', 1);
  if (reason !== 'FieldValueInvalid') return line.slice(0, 1000);
  const quoteEnd = Math.max(...['": ', '}: ', ']: '].map((end) => line.lastIndexOf(end)));
  return line.slice(quoteEnd + 1).slice(-1000);
}

/** Whether `live` has all that is declared. It also has defaults. */
function isContainedIn(declared: Json | undefined, live: Json | undefined): boolean {
  if (Array.isArray(declared))
    return (
      Array.isArray(live) &&
      declared.length === live.length &&
      declared.every((one, at) => isContainedIn(one, live[at]))
    );
  if (!isObject(declared)) return declared === live;
  return Object.entries(declared).every(([name, inner]) => isContainedIn(inner, fieldOf(live, name)));
}

function fieldsOf({ field }: FieldCause, [wanted, ...others]: KubeObject[]): string[] {
  const mutable = field === 'spec' && wanted && Object.hasOwn(MUTABLE, wanted.kind) ? MUTABLE[wanted.kind] : undefined;
  const [spec, present] = [wanted?.spec, others[0]?.spec];
  if (!mutable || !isObject(spec)) return [field];
  const candidates = Object.keys(spec).filter((name) => !mutable.includes(name));
  const changed = candidates.filter((name) => present && !isContainedIn(spec[name], fieldOf(present, name)));
  return changed.length ? changed.map((name) => `spec.${name}`) : [field];
}

function adviceFor(wanted: KubeObject | undefined): string {
  if (wanted?.metadata.annotations?.[RECREATE_ANNOTATION] === 'true')
    return `${RECREATE_ANNOTATION} does not apply here, since the new object would be refused or data would be lost`;
  const loss = wanted && (destroysContents(wanted) || deletesItsClaims(wanted)) ? ', which loses its data' : '';
  return `with the annotation ${RECREATE_ANNOTATION}: "true" it is deleted and created anew${loss}`;
}

/** `objects` are the manifest that was sent, and then what the child was before. Undefined for any other refusal. */
export function immutableMessage(
  { reason, causes }: KubeError,
  objects: (KubeObject | undefined)[],
): string | undefined {
  const immutable = causes.filter((cause) => cause.field && IMMUTABLE.test(wordsOf(cause)));
  if (reason !== 'Invalid' || !immutable.length) return undefined;
  const known = objects.filter((object) => object !== undefined);
  const names = [...new Set(immutable.flatMap((cause) => fieldsOf(cause, known)))];
  const named = firstFew(names, 5, (name) => storableText(name, 100));
  const rest = causes.filter((cause) => !immutable.includes(cause));
  const besides = firstFew(rest, 3, (cause) => `${cause.field}: ${wordsOf(cause).replace(/^: /, '')}`);
  const message = `${named} ${names.length > 1 ? 'are' : 'is'} immutable: ${adviceFor(known[0])}`;
  return besides ? `${message}; also ${besides}` : message;
}
