// Fields of built-in kinds that an apply alone gets wrong, because the server allocates them or keeps a copy.
import {
  field,
  fieldOf,
  fields,
  groupOf,
  valueAt,
  withValueAt,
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
  const spelled = portsOf(body).reduce<KubeObject>((rest, { name }, index) => {
    // A port has a name unless it is the only one, and the server passes a node port on by that name.
    const nodePortIn = (object: KubeObject): unknown => portsOf(object).find((one) => one.name === name)?.nodePort;
    const lost = (nodePortIn(body) ?? nodePortIn(live)) ? undefined : nodePortIn(baseline);
    const path: FieldPath = [...PORTS, { type: 'index', index }, field('nodePort')];
    return typeof lost === 'number' ? withValueAt(rest, path, lost) : rest;
  }, body);
  // `clusterIPs` is a list, which loses its second address with the second IP family.
  const count = (object: KubeObject, path: FieldPath): number => [valueAt(object, path) || []].flat().length;
  return ALLOCATED.filter((path) => count(live, path) < count(baseline, path) && !count(body, path)).reduce(
    (rest, path) => withValueAt(rest, path, valueAt(baseline, path)),
    spelled,
  );
}

/**
 * A pod template holds its account twice, and the server fills each field from the other. So the one that nobody owns
 * undoes a change to ours, unless both are claimed.
 */
export function staleAccountPaths(body: KubeObject, live: KubeObject, ownership: () => Ownership): FieldPath[] {
  if (!['apps', 'batch'].includes(groupOf(body.apiVersion))) return [];
  return POD_SPECS.flatMap((podSpec) => {
    const [wanted, current] = [valueAt(body, podSpec), fieldOf(valueAt(live, podSpec), 'serviceAccountName')];
    if (!current || fieldOf(wanted, 'serviceAccountName') || fieldOf(wanted, 'serviceAccount') === current) return [];
    const paths = ['serviceAccountName', 'serviceAccount'].map((name) => [...podSpec, field(name)]);
    const owned = ownership();
    const isOurs = paths.some((path) => owned.weOwn(path)) && !paths.some((path) => owned.ownersOf(path).length);
    return isOurs ? paths : [];
  });
}
