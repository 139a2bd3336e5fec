// The filters that drift records and history entries share.
import type { Address } from '../../addresses/use-address';
import type { DriftRecord } from '../../api/types';
import type { FilterField } from '../../ui/field-filters';

export const DRIFT_STATES: DriftRecord['state'][] = ['open', 'contested', 'blocked', 'reverted', 'resolved'];

export const PLACE_FIELDS: Record<string, FilterField> = {
  workspace: { label: 'Workspace', example: 'prod' },
  composition: { label: 'Composition', example: 'shop' },
};

export const EDIT_FIELDS: Record<string, FilterField> = {
  name: { label: 'Name', example: 'web' },
  kind: { label: 'Kind', example: 'Deployment' },
  namespace: { label: 'Namespace', example: 'default' },
  path: { label: 'Path', example: '.spec.replicas' },
  user: { label: 'User', example: 'alice' },
  manager: { label: 'Manager', example: 'kubectl-edit' },
  since: { label: 'Since', isTime: true },
  until: { label: 'Until', isTime: true },
};

/** The filters that the address has, as the API takes them. The service judges their values. */
export function filtersOf(address: Address, fields: Record<string, FilterField>): Record<string, string | string[]> {
  return Object.fromEntries(
    Object.entries(fields).flatMap(([name, { isTime }]) => {
      const value = isTime ? address.one(name) : address.all(name);
      return value ? [[name, value]] : [];
    }),
  );
}
