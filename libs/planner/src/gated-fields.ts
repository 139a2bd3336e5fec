// Built-in fields that a server drops in silence while their feature gate is off. A manifest that brings one is tried by dry
// run first, so that no workload starts without, say, the user namespace that it asks for.
import { isOpenToMutation, KubeError, type Connection } from '@plumbline/kube';
import { fieldOf, groupKindOf, jsonEqual, parsePath, refOf } from '@plumbline/model';
import type { FieldPath, Json, KubeObject } from '@plumbline/model';
import type { Action, Subject } from './decision';
import { dryRunWrite } from './dry-run';
import { createChild } from './duplicates';
import { refusalFor } from './ignored-changes';

type Apply = Extract<Action, { type: 'create' | 'write' }>;

/** A field's path, its gate, and the value that says no more than its absence, if there is one. */
type Row = [path: string, gate: string, byDefault?: Json];

const below = (prefix: string, rows: Row[]): Row[] => rows.map(([path, ...rest]) => [prefix + path, ...rest]);

const CONTAINER: Row[] = [
  ['.lifecycle.postStart.sleep', 'PodLifecycleSleepAction'],
  ['.lifecycle.preStop.sleep', 'PodLifecycleSleepAction'],
  ['.lifecycle.stopSignal', 'ContainerStopSignals'],
  ['.resizePolicy[*].restartPolicy', 'InPlacePodVerticalScaling', 'NotRequired'],
  ['.restartPolicyRules', 'ContainerRestartRules'],
  ['.securityContext.appArmorProfile', 'AppArmorFields'],
  ['.securityContext.procMount', 'ProcMountType', 'Default'],
  ['.volumeMounts[*].recursiveReadOnly', 'RecursiveReadOnlyMounts', 'Disabled'],
];

const POD: Row[] = [
  ['.spec.hostUsers', 'UserNamespacesSupport', true],
  ['.spec.hostnameOverride', 'HostnameOverride'],
  ['.spec.resourceClaims', 'DynamicResourceAllocation'],
  ['.spec.resources', 'PodLevelResources', {}],
  ['.spec.securityContext.appArmorProfile', 'AppArmorFields'],
  ['.spec.securityContext.seLinuxChangePolicy', 'SELinuxChangePolicy', 'Recursive'],
  ['.spec.securityContext.supplementalGroupsPolicy', 'SupplementalGroupsPolicy', 'Merge'],
  ['.spec.topologySpreadConstraints[*].matchLabelKeys', 'MatchLabelKeysInPodTopologySpread'],
  ['.spec.volumes[*].image', 'ImageVolume'],
  ['.spec.volumes[*].projected.sources[*].clusterTrustBundle', 'ClusterTrustBundleProjection'],
  ['.spec.volumes[*].projected.sources[*].podCertificate', 'PodCertificateProjection'],
  ...below('.spec.containers[*]', CONTAINER),
  ...below('.spec.initContainers[*]', CONTAINER),
];

const WORKLOAD = below('.spec.template', POD);
const JOB: Row[] = [...WORKLOAD, ['.spec.managedBy', 'JobManagedBy', 'kubernetes.io/job-controller']];
const VOLUME: Row[] = [['.spec.volumeAttributesClassName', 'VolumeAttributesClass', '']];

const ROWS: Record<string, Row[]> = {
  Pod: POD,
  PodTemplate: below('.template', POD),
  ReplicationController: WORKLOAD,
  'ReplicaSet.apps': WORKLOAD,
  'Deployment.apps': WORKLOAD,
  'DaemonSet.apps': WORKLOAD,
  'StatefulSet.apps': [
    ...WORKLOAD,
    ['.spec.updateStrategy.rollingUpdate.maxUnavailable', 'MaxUnavailableStatefulSet', 1],
  ],
  'Job.batch': JOB,
  'CronJob.batch': below('.spec.jobTemplate', JOB),
  Service: [['.spec.trafficDistribution', 'ServiceTrafficDistribution']],
  PersistentVolume: VOLUME,
  PersistentVolumeClaim: [...VOLUME, ['.spec.dataSourceRef.namespace', 'CrossNamespaceVolumeDataSource', '']],
  'HorizontalPodAutoscaler.autoscaling': [
    ['.spec.behavior.scaleDown.tolerance', 'HPAConfigurableTolerance'],
    ['.spec.behavior.scaleUp.tolerance', 'HPAConfigurableTolerance'],
  ],
};

interface GatedField {
  name: string;
  gate: string;
  /** The values that an object has for the field, apart from those that say nothing. */
  valuesIn(object: KubeObject | undefined): Json[];
}

function valuesAt(value: Json | undefined, path: FieldPath, depth = 0): Json[] {
  if (value === undefined) return [];
  const step = path[depth];
  if (!step) return [value];
  if (step.type === 'field') return valuesAt(fieldOf(value, step.name), path, depth + 1);
  return Array.isArray(value) ? value.flatMap((item) => valuesAt(item, path, depth + 1)) : [];
}

function gatedFieldOf([text, gate, byDefault = []]: Row): GatedField {
  const path = parsePath(text);
  const valuesIn = (object?: KubeObject): Json[] => valuesAt(object, path).filter((one) => !jsonEqual(one, byDefault));
  return { name: text.slice(1), gate, valuesIn };
}

const BY_KIND = new Map(Object.entries(ROWS).map(([kind, rows]) => [kind, rows.map(gatedFieldOf)]));

/** The object as it would be stored. Undefined where it would be created anew, or the write has a refusal of its own to give. */
async function dryRun(connection: Connection, action: Apply): Promise<KubeObject | undefined> {
  try {
    if (action.type === 'create') return await createChild(connection, action.object, { dryRun: true });
    const tried = await dryRunWrite(connection, action.goal, action.live);
    return tried === 'recreate' ? undefined : tried.after;
  } catch (error) {
    if (error instanceof KubeError && error.type === 'permanent') return undefined;
    throw error;
  }
}

const manifestOf = (action: Apply): KubeObject =>
  action.type === 'create' ? action.object : action.goal.policy.declared;

/** The gated fields that the action sets for the first time, or to other values. */
function broughtBy(action: Apply, baseline: Subject['baseline']): GatedField[] {
  // A child that was deleted must come back, with the field or without it.
  if (action.purpose === 'revert' || (action.type === 'create' && baseline)) return [];
  const manifest = manifestOf(action);
  return (BY_KIND.get(groupKindOf(manifest)) ?? []).filter((one) => {
    const values = one.valuesIn(manifest);
    return values.length > 0 && !jsonEqual(values, one.valuesIn(baseline?.declared));
  });
}

/** Rejects with the refusal that the server should give where the action brings a field whose gate is off. Undefined where it brings none. */
export function checkGatedFields({ target, baseline }: Subject, action: Action): Promise<void> | undefined {
  if (action.type !== 'create' && action.type !== 'write') return undefined;
  const brought = broughtBy(action, baseline);
  return brought.length ? checkStored(target.connection, action, brought) : undefined;
}

async function checkStored(connection: Connection, action: Apply, brought: GatedField[]): Promise<void> {
  const stored = await dryRun(connection, action);
  const dropped = stored ? brought.filter((one) => one.valuesIn(stored).length === 0) : [];
  // The reply looks the same where a webhook has removed the field, and what a webhook does is part of the baseline.
  if (!dropped.length || (await isOpenToMutation(connection, refOf(manifestOf(action))))) return;
  throw refusalFor(dropped.map(({ name, gate }) => [name, `is dropped while the feature gate ${gate} is off`]));
}
