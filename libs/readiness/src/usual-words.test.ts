import { conditions as c, readinessOf } from '../test/objects';

const STALE = 'its controller has not seen its newest spec';

test.each<[status: object | undefined, expected: string, spec?: object]>([
  [undefined, 'ready'],
  [{ conditions: [], phase: 'Glazed', colour: 'red' }, 'ready'],
  [c('Available=True', 'Degraded=False', 'NotReady=False', 'Paused=True'), 'ready'],
  [c('Available=False:Cold'), 'Available is False (Cold)'],
  [c('Available=False'), 'ready', { replicas: 0 }],
  [c('Healthy=Unknown'), 'Healthy is Unknown'],
  [c('Ready=True', 'Synced=False'), 'Synced is False'],
  [c('Ready=True', 'Degraded=True'), 'Degraded is True'],
  [c('Ready=True', 'Reconciling=True'), 'Reconciling is True'],
  [c('Ready=True', 'BackupFailed=True', 'MetricsReady=False'), 'ready'],
  [c('BackupFailed=True'), 'BackupFailed is True'],
  [c('a.test/door-ready=False'), 'a.test/door-ready is False'],
  [c('Ready=False', 'Failed=True'), 'failed: Failed is True'],
  [c('Ready=True', 'Failed=True'), 'Failed is True'],
  [c('Failed=True', 'Failed=False'), 'ready'],
  [c('Ready=False@2', 'Failed=True@1'), 'Ready is False'],
  [c('Succeeded=Unknown:Running'), 'Succeeded is Unknown (Running)'],
  [c('Succeeded=False:Failed'), 'failed: Succeeded is False (Failed)'],
  [c('Available=True', 'Progressing=True:NewReplicaSetAvailable'), 'ready'],
  [c('Available=True', 'Progressing=True:PodsUnavailable'), 'Progressing is True (PodsUnavailable)'],
  [c('Progressing=False:ProgressDeadlineExceeded'), 'failed: Progressing is False (ProgressDeadlineExceeded)'],
  [c('Fired=False:BurnerError'), 'Fired is False (BurnerError)'],
  [c('Cracked=False:NoError'), 'ready'],
  [c('Valid=True@1'), STALE],
  [{ observedGeneration: 2, ...c('Valid=True@1') }, 'ready'],
  [{ conditions: [{ type: 'Ready', status: true }] }, 'ready'],
  [{ ancestors: [c('Accepted=True'), c('Accepted=False')] }, 'Accepted is False'],
  [{ phase: 'Running' }, 'ready'],
  [{ phase: 'Failed' }, 'failed: its phase is Failed'],
  [{ phase: 'Failed' }, 'ready', { suspend: true }],
  [{ phase: 'Error' }, 'its phase is Error'],
  [{ state: 'IN_PROGRESS' }, 'its state is IN_PROGRESS'],
  [{ state: 'NotReady' }, 'its state is NotReady'],
  [{ state: 'NoErrors' }, 'ready'],
  [{ phase: 'Ready', health: { status: 'red' } }, 'its health is red'],
  [{ status: 'Waiting for a login with the password sesame' }, 'its status says "waiting"'],
  [{ status: 'All of the pots are done, and none has failed' }, 'ready'],
  [{ kilnState: 'Creating' }, 'its kilnState is Creating'],
  [{ phase: 'Ready', backupState: 'Failed' }, 'ready'],
  [{ lastState: 'Failed', desiredState: 'Offline' }, 'ready'],
  [{ ready: false }, 'its status has ready: false'],
  [{ error: { message: 'sesame' } }, 'its status has something in error'],
  [{ error: '' }, 'ready'],
  [{ readyReplicas: 1 }, '1 of 3 replicas is ready', { replicas: 3 }],
])('%j: %s', (...[status, expected, spec]) => {
  expect(readinessOf('Kiln.a.test', status, spec)).toBe(expected);
});

test('a kind that is meant to end is not ready while it runs', () => {
  expect(readinessOf('Workflow.argoproj.io', { phase: 'Running' })).toBe('its phase is Running');
});

test("the words do not apply to Kubernetes' own kinds", () => {
  expect(readinessOf('HorizontalPodAutoscaler.autoscaling', c('ScalingActive=False:FailedGetMetric'))).toBe('ready');
});
