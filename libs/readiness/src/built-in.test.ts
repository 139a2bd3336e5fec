import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { conditions as c, readinessOf } from '../test/objects';
import { compiledRuleOf, PROJECTS } from './built-in';

type Row = [status: object | undefined, expected: string, spec?: object, annotations?: object];

const UNSEEN = 'its controller has not seen it yet';
const STALE = 'its controller has not seen its newest spec';
const READY = c('Ready=True');

const rollout = { observedGeneration: '2', phase: 'Healthy' };
const oldRollout = { observedGeneration: '5c7d', currentPodHash: 'b', updatedReplicas: 1, availableReplicas: 1 };
const postgres = { phase: 'Cluster in healthy state', readyInstances: 3 };
const managed = { forProvider: {} };
const programmed = c('Accepted=True@2', 'Programmed=True@2');
const parent = (name: string, ...texts: string[]) => ({ parentRef: { name }, ...c(...texts) });
const toEdge = { parentRefs: [{ name: 'edge' }] };
const ray = { state: 'ready', observedGeneration: 1, desiredWorkerReplicas: 2, readyWorkerReplicas: 2 };

const TABLES: Record<string, Record<string, Row[]>> = {
  'API aggregation': {
    'APIService.apiregistration.k8s.io': [
      [c('Available=True:Local'), 'ready'],
      [c('Available=False:MissingEndpoints'), 'Available is False (MissingEndpoints)'],
    ],
  },
  'Argo Rollouts': {
    'Rollout.argoproj.io': [
      [rollout, 'ready'],
      [undefined, UNSEEN],
      [{ ...rollout, observedGeneration: '1' }, STALE],
      [{ observedGeneration: '1', phase: 'Degraded' }, STALE],
      [{ ...rollout, workloadObservedGeneration: '9' }, STALE, {}, { 'rollout.argoproj.io/workload-generation': '10' }],
      [
        { ...rollout, workloadObservedGeneration: '10' },
        'ready',
        {},
        { 'rollout.argoproj.io/workload-generation': '10' },
      ],
      [{ ...rollout, phase: 'Paused' }, 'its phase is Paused'],
      [{ ...rollout, phase: 'Paused' }, 'ready', { paused: true }],
      [
        { ...rollout, phase: 'Degraded', ...c('Progressing=False:RolloutAborted') },
        'failed: its phase is Degraded, and Progressing is False (RolloutAborted)',
      ],
      [{ ...oldRollout, stableRS: 'b' }, 'ready'],
      [{ ...oldRollout, stableRS: 'a' }, 'its controller has not reported it ready yet'],
      [{ ...oldRollout, ...c('InvalidSpec=True') }, 'failed: InvalidSpec is True'],
    ],
    'AnalysisRun.argoproj.io': [
      [{ phase: 'Successful' }, 'ready'],
      [{ phase: 'Running' }, 'its phase is Running'],
      [{ phase: 'Inconclusive' }, 'failed: its phase is Inconclusive'],
    ],
    'Experiment.argoproj.io': [
      [{ phase: 'Running' }, 'ready'],
      [{ phase: 'Running' }, 'its phase is Running', { duration: '1h' }],
      [{ phase: 'Running' }, 'its phase is Running', { analyses: [{ requiredForCompletion: true }] }],
    ],
    'AnalysisTemplate.argoproj.io': [[undefined, 'ready']],
  },
  'Camel K': {
    'Integration.camel.apache.org': [
      [{ phase: 'Running', ...READY }, 'ready'],
      [{ phase: 'Building Kit' }, 'its phase is Building Kit'],
      [{ phase: 'Running', ...c('Ready=False') }, 'its phase is Running, and Ready is False'],
      [{ phase: 'Error' }, 'failed: its phase is Error'],
      [{ phase: 'Error', image: 'kit' }, 'its phase is Error'],
      [{ phase: 'Build Complete' }, 'ready', {}, { 'camel.apache.org/dont-run-after-build': 'true' }],
    ],
    'Pipe.camel.apache.org': [[{ phase: 'Ready' }, 'ready']],
    'IntegrationPlatform.camel.apache.org': [[{ phase: 'Ready' }, 'ready']],
    'Build.camel.apache.org': [
      [{ phase: 'Succeeded' }, 'ready'],
      [{ phase: 'Failed' }, 'its phase is Failed'],
    ],
    'Kamelet.camel.apache.org': [[undefined, 'ready']],
  },
  'cert-manager': {
    'Certificate.cert-manager.io': [
      [c('Ready=True@2', 'Issuing=True:Renewing@2'), 'ready'],
      [c('Ready=True@1'), STALE],
      [c('Ready=False:DoesNotExist', 'Issuing=True'), 'Ready is False (DoesNotExist)'],
      [{ lastFailureTime: 't', ...c('Ready=False', 'Issuing=False:Failed') }, 'failed: Issuing is False (Failed)'],
      [{ lastFailureTime: 't', ...c('Ready=True', 'Issuing=False:Failed') }, 'ready'],
    ],
    'CertificateRequest.cert-manager.io': [
      [READY, 'ready'],
      [c('Denied=True:Policy'), 'failed: Denied is True (Policy)'],
    ],
    'ClusterIssuer.cert-manager.io': [
      [READY, 'ready'],
      [c('Ready=False:ErrGetKeyPair'), 'Ready is False (ErrGetKeyPair)'],
    ],
    'Order.acme.cert-manager.io': [
      [{ state: 'valid' }, 'ready'],
      [{ state: 'ready' }, 'its state is ready'],
      [{ state: 'errored' }, 'failed: its state is errored'],
    ],
  },
  CloudNativePG: {
    'Cluster.postgresql.cnpg.io': [
      [postgres, 'ready', { instances: 3 }],
      [postgres, 'not all of its instances are ready', { instances: 4 }],
      [{ ...postgres, phase: 'Failing over' }, 'its phase is Failing over'],
      [{ ...postgres, readyInstances: 0, ...c('cnpg.io/hibernation=True') }, 'ready'],
      [{ phase: 'Invalid cluster definition' }, 'failed: its phase is Invalid cluster definition'],
    ],
    'Backup.postgresql.cnpg.io': [
      [{ phase: 'completed' }, 'ready'],
      [{ phase: 'failed' }, 'failed: its phase is failed'],
    ],
    'Pooler.postgresql.cnpg.io': [
      [{ instances: 1 }, 'ready'],
      [{ instances: 1, phase: 'inactive' }, 'its phase is inactive'],
    ],
    'Database.postgresql.cnpg.io': [
      [{ applied: true, observedGeneration: 2 }, 'ready'],
      [{ applied: true, observedGeneration: 1 }, 'its spec has not been applied to the database'],
    ],
    'ScheduledBackup.postgresql.cnpg.io': [[undefined, 'ready']],
  },
  Crossplane: {
    'Bucket.s3.aws.upbound.io': [
      [c('Ready=True', 'Synced=True'), 'ready', managed],
      [undefined, UNSEEN, managed],
      [c('Ready=True', 'Synced=True@1'), STALE, managed],
      [c('Ready=True', 'Synced=False:ReconcileError'), 'Synced is False (ReconcileError)', managed],
      [c('Synced=False:ReconcilePaused'), 'ready', managed],
    ],
    'Database.shop.test': [[undefined, UNSEEN, { compositeDeletePolicy: 'Background' }]],
    'ProviderConfig.aws.upbound.io': [[{ users: 2 }, 'ready']],
    'Provider.pkg.crossplane.io': [
      [c('Installed=True', 'Healthy=True'), 'ready'],
      [c('Installed=True', 'Healthy=Unknown'), 'Healthy is Unknown'],
    ],
    'CompositeResourceDefinition.apiextensions.crossplane.io': [
      [c('Established=True'), 'ready'],
      [c('Established=True'), 'its controller has not reported it ready yet', { claimNames: {} }],
    ],
    'ManagedResourceDefinition.apiextensions.crossplane.io': [[undefined, UNSEEN, { state: 'Active' }]],
    'Operation.ops.crossplane.io': [[c('Succeeded=False:PipelineError'), 'failed: Succeeded is False (PipelineError)']],
    'CronOperation.ops.crossplane.io': [[c('Scheduling=True'), 'ready']],
    'Composition.apiextensions.crossplane.io': [[undefined, 'ready']],
  },
  'External Secrets': {
    'ExternalSecret.external-secrets.io': [
      [READY, 'ready'],
      [c('Ready=False:SecretSyncedError'), 'Ready is False (SecretSyncedError)'],
    ],
    'ClusterExternalSecret.external-secrets.io': [[c('PartiallyReady=True'), 'PartiallyReady is True']],
    'Password.generators.external-secrets.io': [[undefined, 'ready']],
  },
  Flux: {
    'HelmRelease.helm.toolkit.fluxcd.io': [
      [c('Ready=True@2'), 'ready'],
      [{ observedGeneration: -1 }, UNSEEN],
      [{ observedGeneration: -1 }, 'ready', { suspend: true }],
      [c('Ready=True@1'), STALE],
      [c('Ready=True@2', 'Reconciling=True@2'), 'it is being reconciled'],
      [{ observedGeneration: 1, ...c('Ready=False:UpgradeFailed@2') }, 'Ready is False (UpgradeFailed)'],
      [c('Ready=False@2', 'Stalled=True:RetriesExceeded@2'), 'failed: Stalled is True (RetriesExceeded)'],
      [c('Ready=False@1', 'Stalled=True@1'), STALE],
    ],
    'HelmRepository.source.toolkit.fluxcd.io': [[{ observedGeneration: -1 }, 'ready', { type: 'oci' }]],
    'Alert.notification.toolkit.fluxcd.io': [[undefined, 'ready']],
  },
  'Gateway API': {
    'GatewayClass.gateway.networking.k8s.io': [
      [c('Accepted=True'), 'ready'],
      [c('Accepted=Unknown:Pending'), 'Accepted is Unknown (Pending)'],
    ],
    'Gateway.gateway.networking.k8s.io': [
      [programmed, 'ready'],
      [c('Accepted=True@1', 'Programmed=True@1'), STALE],
      [{ ...programmed, listeners: [c('Conflicted=True:HostnameConflict')] }, 'Conflicted is True (HostnameConflict)'],
      [c('Accepted=False:UnsupportedAddress'), 'failed: Accepted is False (UnsupportedAddress)'],
      [
        {
          ...programmed,
          listeners: Array(64).fill(
            c('Accepted=True@2', 'Programmed=True@2', 'ResolvedRefs=True@2', 'Conflicted=False@2'),
          ),
        },
        'ready',
      ],
    ],
    'HTTPRoute.gateway.networking.k8s.io': [
      [undefined, 'ready'],
      [undefined, UNSEEN, toEdge],
      [{ parents: [parent('edge', 'Accepted=True@2'), parent('former', 'Accepted=False@1')] }, 'ready', toEdge],
      [{ parents: [parent('edge', 'Accepted=True@1')] }, STALE, toEdge],
      [{ parents: [parent('other', 'Accepted=True')] }, 'not every parent has accepted it yet', toEdge],
      [
        { parents: [parent('edge', 'Accepted=True', 'ResolvedRefs=False:BackendNotFound')] },
        'ResolvedRefs is False (BackendNotFound)',
        toEdge,
      ],
      [
        { parents: [parent('edge', 'Accepted=False:UnsupportedValue')] },
        'failed: Accepted is False (UnsupportedValue)',
        toEdge,
      ],
      [
        { parents: Array(32).fill(parent('edge', 'ResolvedRefs=True@2', 'Accepted=True@2')) },
        'ready',
        { parentRefs: Array(32).fill({ name: 'edge' }) },
      ],
    ],
    'BackendTLSPolicy.gateway.networking.k8s.io': [
      [{ ancestors: [c('Accepted=True')] }, 'ready'],
      [{ ancestors: [c('Accepted=False:Conflicted')] }, 'Accepted is False (Conflicted)'],
    ],
    'ReferenceGrant.gateway.networking.k8s.io': [[undefined, 'ready']],
  },
  Karpenter: {
    'NodePool.karpenter.sh': [
      [c('Ready=True', 'NodeRegistrationHealthy=Unknown'), 'ready'],
      [c('Ready=False', 'NodeClassReady=False:NodeClassNotFound'), 'NodeClassReady is False (NodeClassNotFound)'],
      [c('Ready=False', 'ValidationSucceeded=False'), 'failed: ValidationSucceeded is False'],
    ],
    'NodeClaim.karpenter.sh': [[c('Launched=True', 'Registered=Unknown', 'Ready=Unknown'), 'Registered is Unknown']],
    'EC2NodeClass.karpenter.k8s.aws': [[READY, 'ready']],
  },
  kcp: {
    'Workspace.tenancy.kcp.io': [
      [{ phase: 'Ready' }, 'ready'],
      [{ phase: 'Initializing' }, 'its phase is Initializing'],
    ],
    'APIBinding.apis.kcp.io': [
      [{ phase: 'Bound' }, 'ready'],
      [{ phase: 'Bound', ...c('BindingUpToDate=False') }, 'its phase is Bound, and BindingUpToDate is False'],
    ],
    'APIExport.apis.kcp.io': [[c('IdentityValid=True'), 'ready']],
    'APIResourceSchema.apis.kcp.io': [[undefined, 'ready']],
  },
  KEDA: {
    'ScaledObject.keda.sh': [
      [c('Ready=True', 'Active=False', 'Fallback=Unknown'), 'ready'],
      [c('Ready=True', 'Fallback=True:FallbackExists'), 'Fallback is True (FallbackExists)'],
      [c('Ready=Unknown', 'Paused=True'), 'ready'],
    ],
    'TriggerAuthentication.keda.sh': [[undefined, 'ready']],
  },
  Knative: {
    'Service.serving.knative.dev': [
      [{ observedGeneration: 2, ...READY }, 'ready'],
      [{ observedGeneration: 1, ...READY }, STALE],
      [
        c('Ready=False', 'ConfigurationsReady=False:RevisionFailed'),
        'failed: ConfigurationsReady is False (RevisionFailed)',
      ],
    ],
    'Trigger.eventing.knative.dev': [[c('Ready=False:BrokerDoesNotExist'), 'Ready is False (BrokerDoesNotExist)']],
    'KnativeServing.operator.knative.dev': [[READY, 'ready']],
  },
  KubeRay: {
    'RayCluster.ray.io': [
      [ray, 'ready'],
      [{ ...ray, readyWorkerReplicas: 1 }, 'not all of its pods are ready'],
      [{ ...ray, ...c('HeadPodReady=False') }, 'HeadPodReady is False'],
    ],
    'RayJob.ray.io': [
      [{ jobDeploymentStatus: 'Complete', jobStatus: 'SUCCEEDED' }, 'ready'],
      [{ jobDeploymentStatus: 'Retrying', jobStatus: 'FAILED' }, 'its jobDeploymentStatus is Retrying'],
      [{ jobDeploymentStatus: 'Failed' }, 'failed: its jobDeploymentStatus is Failed'],
    ],
    'RayService.ray.io': [
      [c('Ready=True@1'), 'ready'],
      [{ serviceStatus: 'Running' }, 'ready'],
      [c('Ready=True', 'UpgradeInProgress=True'), 'it is being upgraded'],
      [c('Ready=False:InitializingTimeout'), 'failed: Ready is False (InitializingTimeout)'],
    ],
  },
  'Prometheus operator': {
    'Prometheus.monitoring.coreos.com': [
      [c('Available=True@2', 'Reconciled=True@2'), 'ready'],
      [c('Available=Degraded:SomePodsNotReady', 'Reconciled=True'), 'Available is Degraded (SomePodsNotReady)'],
    ],
    'ServiceMonitor.monitoring.coreos.com': [
      [{ bindings: [c('Accepted=True')] }, 'ready'],
      [{ bindings: [c('Accepted=False:InvalidConfiguration')] }, 'Accepted is False (InvalidConfiguration)'],
    ],
  },
  Strimzi: {
    'Kafka.kafka.strimzi.io': [
      [c('Warning=True', 'Ready=True'), 'ready'],
      [c('ReconciliationPaused=True'), 'ready'],
      [c('NotReady=True:Creating'), 'NotReady is True (Creating)'],
      [
        c('NotReady=True:UnsupportedKafkaVersionException'),
        'failed: NotReady is True (UnsupportedKafkaVersionException)',
      ],
    ],
    'KafkaRebalance.kafka.strimzi.io': [
      [c('ProposalReady=True'), 'ready'],
      [c('ProposalReady=True'), 'ProposalReady is True', {}, { 'strimzi.io/rebalance-auto-approval': 'true' }],
      [undefined, 'ready', {}, { 'strimzi.io/rebalance-template': 'true' }],
    ],
    'StrimziPodSet.core.strimzi.io': [[{ pods: 1, readyPods: 1, currentPods: 1 }, 'ready', { pods: [{}] }]],
    'KafkaNodePool.kafka.strimzi.io': [[undefined, 'ready']],
  },
};

describe.each(PROJECTS)('$name', ({ name }) => {
  const rows = Object.entries(TABLES[name]!).flatMap(([kind, table]) =>
    table.map(([status, expected, spec, annotations]) => ({ kind, status, expected, spec, annotations })),
  );
  test.each(rows)('$kind: $expected', ({ kind, status, expected, spec, annotations }) => {
    expect(readinessOf(kind, status, spec, annotations)).toBe(expected);
  });
});

const RULES = PROJECTS.flatMap(({ rules }) => rules);
const KINDS = RULES.flatMap(({ kinds }) => kinds);

test('every rule compiles, and no kind has two', () => {
  for (const rule of RULES) expect(compiledRuleOf(rule).questions).not.toEqual([]);
  expect(KINDS).toEqual([...new Set(KINDS)]);
});

test('an object with no status is waited for, unless it may never get one', () => {
  const others = KINDS.filter((kind) => readinessOf(kind) !== UNSEEN);
  expect(others.filter((kind) => readinessOf(kind) !== 'ready')).toEqual([]);
  expect(others.map((kind) => kind.split('.')[0]).join(' ')).toBe(
    'ManagedResourceDefinition HTTPRoute GRPCRoute TCPRoute TLSRoute UDPRoute BackendTLSPolicy ' +
      'ServiceMonitor PodMonitor Probe ScrapeConfig PrometheusRule AlertmanagerConfig',
  );
});

test('the manual lists each kind under its project', () => {
  const lines = readFileSync(join(__dirname, '../../../docs/reference/readiness.md'), 'utf8').split('\n');
  for (const { name, rules } of PROJECTS) {
    const words = lines.find((line) => line.startsWith(`| ${name} `))?.split(/\W+/);
    expect(words).toEqual(
      expect.arrayContaining(rules.flatMap(({ kinds }) => kinds.map((kind) => kind.split('.')[0]))),
    );
  }
});
