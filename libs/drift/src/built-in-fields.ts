// Fields of built-in kinds that an apply alone gets wrong, because the server allocates them or keeps a copy.
import {
  field,
  fieldOf,
  fields,
  groupOf,
  valueAt,
  withValuesAt,
  type Edit,
  type FieldPath,
  type JsonObject,
  type KubeObject,
} from '@plumbline/model';
import type { Ownership } from './ownership';

const PORTS = fields('spec', 'ports');
const ALLOCATED = ['clusterIP', 'clusterIPs', 'healthCheckNodePort'].map((name) => fields('spec', name));
const POD_SPECS = [fields('spec', 'template', 'spec'), fields('spec', 'jobTemplate', 'spec', 'template', 'spec')];

/** `body` with the address and ports that a Service had in `baseline` and has since lost. Clients still use those. */
export function withLostAllocations(body: KubeObject, baseline: KubeObject, live: KubeObject): KubeObject {
  if (body.kind !== 'Service' || body.apiVersion !== 'v1') return body;
  const portsOf = (object: KubeObject): JsonObject[] => (valueAt(object, PORTS) ?? []) as JsonObject[];
  // A port has a name unless it is the only one, and the server passes a node port on by that name.
  const nodePortsOf = (object: KubeObject): Map<unknown, unknown> =>
    new Map(portsOf(object).map(({ name, nodePort }) => [name, nodePort]));
  const had = nodePortsOf(baseline);
  const has = nodePortsOf(live);
  const lostPorts = portsOf(body).flatMap(({ name, nodePort }, index): Edit[] => {
    if (nodePort ?? has.get(name)) return [];
    const value = had.get(name);
    return typeof value === 'number' ? [{ path: [...PORTS, { type: 'index', index }, field('nodePort')], value }] : [];
  });
  // `clusterIPs` is a list, which loses its second address with the second IP family.
  const count = (object: KubeObject, path: FieldPath): number => [valueAt(object, path) || []].flat().length;
  const lostAddresses = ALLOCATED.filter((path) => count(live, path) < count(baseline, path) && !count(body, path));
  return withValuesAt(body, [...lostPorts, ...lostAddresses.map((path) => ({ path, value: valueAt(baseline, path) }))]);
}

/**
 * A pod template names its account in two fields, and the server fills each from the other. Our apply drops one, the other
 * has no owner and stays, and the server copies it back. So the account goes only if both fields are claimed.
 */
export function staleAccountPaths(body: KubeObject, live: KubeObject, ownership: Ownership): FieldPath[] {
  if (!['apps', 'batch'].includes(groupOf(body.apiVersion))) return [];
  return POD_SPECS.flatMap((podSpec) => {
    const wanted = valueAt(body, podSpec);
    const current = fieldOf(valueAt(live, podSpec), 'serviceAccountName');
    if (!current || fieldOf(wanted, 'serviceAccountName') || fieldOf(wanted, 'serviceAccount') === current) return [];
    const paths = ['serviceAccountName', 'serviceAccount'].map((name) => [...podSpec, field(name)]);
    const isOursAlone =
      paths.some((path) => ownership.weOwn(path)) && !paths.some((path) => ownership.ownersOf(path).length);
    return isOursAlone ? paths : [];
  });
}
