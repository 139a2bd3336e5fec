// Fields of which the API server takes only one. No schema marks them, so they go by the name of their parent.
import { fieldOf, type FieldPath, type JsonObject } from '@plumbline/model';
import { isRemoval } from './directives';

const words = (text: string): string[] => text.split(/\s+/);

const HANDLERS = words('exec httpGet tcpSocket grpc sleep');

const VOLUME_SOURCES = words(`awsElasticBlockStore azureDisk azureFile cephfs cinder configMap csi downwardAPI emptyDir
  ephemeral fc flexVolume flocker gcePersistentDisk gitRepo glusterfs hostPath image iscsi nfs persistentVolumeClaim
  photonPersistentDisk portworxVolume projected quobyte rbd scaleIO secret storageos vsphereVolume`);

/** By the end of their path, where `[]` is any item of a list. */
const UNIONS = Object.entries({
  '.livenessProbe': HANDLERS,
  '.readinessProbe': HANDLERS,
  '.startupProbe': HANDLERS,
  '.lifecycle.postStart': HANDLERS,
  '.lifecycle.preStop': HANDLERS,
  '.volumes[]': VOLUME_SOURCES,
  '.env[]': words('value valueFrom'),
  '.env[].valueFrom': words('fieldRef resourceFieldRef configMapKeyRef secretKeyRef fileKeyRef'),
  '.volumeMounts[]': words('subPath subPathExpr'),
  '.webhooks[].clientConfig': words('url service'),
  '.defaultBackend': words('service resource'),
  '.defaultBackend.service.port': words('name number'),
});

/** A `member` that goes with one `type` only, and the `others` that it cannot go with. */
const ROLLING = { member: 'rollingUpdate', type: 'RollingUpdate', others: words('Recreate OnDelete') };
const LOCALHOST = { member: 'localhostProfile', type: 'Localhost', others: words('RuntimeDefault Unconfined') };
const TYPED_UNIONS = Object.entries({
  '.strategy': ROLLING,
  '.updateStrategy': ROLLING,
  '.seccompProfile': LOCALHOST,
  '.appArmorProfile': LOCALHOST,
});

/** Only the end of a path tells a union. */
const endOf = (path: FieldPath): string =>
  path
    .slice(-4)
    .map((step) => (step.type === 'field' ? `.${step.name}` : '[]'))
    .join('');

export function isUnion(path: FieldPath): boolean {
  const where = endOf(path);
  return [...UNIONS, ...TYPED_UNIONS].some(([end]) => where.endsWith(end));
}

/** `base` without what `patch` displaces by choosing another member of a union. */
export function withoutDisplaced(base: JsonObject, patch: JsonObject, path: FieldPath): JsonObject {
  const where = endOf(path);
  const sets = (name: string): boolean => fieldOf(patch, name) !== undefined && !isRemoval(patch[name]);
  const rest = { ...base };
  for (const [end, members] of UNIONS) {
    if (!where.endsWith(end) || !members.some(sets)) continue;
    for (const member of members) if (!sets(member)) delete rest[member];
  }
  for (const [end, { member, type, others }] of TYPED_UNIONS) {
    if (!where.endsWith(end)) continue;
    if (others.some((other) => other === patch.type)) delete rest[member];
    else if (sets(member) && others.some((other) => other === base.type)) rest.type = type;
  }
  return rest;
}
