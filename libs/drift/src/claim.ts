// "Claim, then apply": a path moved into our Apply entry is dropped by the next apply that leaves it out.
import { FIELD_MANAGER, matchesGlob, type FieldPath, type KubeObject, type ManagedFieldsEntry } from '@plumbline/model';
import { fieldsAt, LEAF, nestAt, NO_FIELDS, printFieldSet, union, without } from './field-set';
import { entriesOf, isOurs, type ParsedEntry } from './ownership';

/** The tools whose fields become ours on adoption. */
const FORMER_APPLIERS = [
  'kubectl-client-side-apply',
  'helm',
  'argocd-controller',
  'argocd-application-controller',
  'kustomize-controller',
  'helm-controller',
];

export interface Claim {
  paths: readonly FieldPath[];
  /** Entries of other API versions name the same fields differently, so they cannot be split, only dropped. */
  dropsOtherVersionsOf?: (manager: string) => boolean;
  adopts?: boolean;
}

function isFormerApplier({ manager = '', operation, subresource }: ManagedFieldsEntry): boolean {
  if (subresource) return false;
  return FORMER_APPLIERS.includes(manager) || (operation === 'Apply' && matchesGlob('kubectl*', manager));
}

/** The managedFields to write before applying in `apiVersion`, or undefined where the live ones will do. */
export function claimedEntries(live: KubeObject, apiVersion: string, claim: Claim): ManagedFieldsEntry[] | undefined {
  const takenWhole = (entry: ManagedFieldsEntry): boolean =>
    isOurs(entry) || (claim.adopts === true && isFormerApplier(entry));
  // An entry in a version that lacks a field of the new one fails every apply.
  const needsRewrite = live.metadata.managedFields?.some(
    (entry) => takenWhole(entry) && (!isOurs(entry) || entry.apiVersion !== apiVersion),
  );
  if (!claim.paths.length && !needsRewrite) return undefined;

  const entries = entriesOf(live);
  const isDropped = ({ apiVersion: version, subresource, manager = '' }: ManagedFieldsEntry): boolean =>
    version !== apiVersion && !subresource && claim.dropsOtherVersionsOf?.(manager) === true;
  let ours = entries
    .filter(({ entry }) => takenWhole(entry))
    .reduce((set, { fields }) => union(set, fields), NO_FIELDS);
  let others: ParsedEntry[] = entries.filter(({ entry }) => !takenWhole(entry) && !isDropped(entry));
  for (const path of claim.paths) {
    const below = others.reduce((set, { fields }) => union(set, fieldsAt(fields, path) ?? NO_FIELDS), LEAF);
    ours = union(ours, nestAt(path, below));
    others = others.map(({ entry, fields }) => ({ entry, fields: without(fields, path) }));
  }

  const own = {
    ...live.metadata.managedFields?.find(isOurs),
    manager: FIELD_MANAGER,
    operation: 'Apply',
    apiVersion,
    fieldsType: 'FieldsV1',
  };
  return [{ entry: own, fields: ours }, ...others.filter(({ fields }) => fields.children.size)].map(
    ({ entry, fields }) => ({
      ...entry,
      fieldsV1: printFieldSet(fields),
    }),
  );
}
