// Stands in for the kubelet that the sandbox lacks, so that rollouts and Jobs finish.
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { HOOK_RUN_ANNOTATION, type JsonObject, type ObjectMeta } from '@plumbline/model';
import { KubeApi, type KubeAccess } from './kube-api';

interface Pod {
  metadata: ObjectMeta;
  spec: { containers: { name: string; image: string }[] };
}

const PENDING = '/api/v1/pods?fieldSelector=status.phase%3DPending';

function statusOf({ metadata, spec }: Pod): JsonObject {
  const now = new Date().toISOString();
  const isHook = metadata.annotations?.[HOOK_RUN_ANNOTATION] !== undefined;
  const done = isHook || (metadata.ownerReferences?.some(({ kind }) => kind === 'Job') ?? false);
  const conditions = { PodScheduled: true, Initialized: true, ContainersReady: !done, Ready: !done };
  const state: JsonObject = done
    ? { terminated: { exitCode: 0, reason: 'Completed', startedAt: now, finishedAt: now } }
    : { running: { startedAt: now } };
  return {
    phase: done ? 'Succeeded' : 'Running',
    startTime: now,
    conditions: Object.entries(conditions).map(([type, isTrue]) => ({
      type,
      status: isTrue ? 'True' : 'False',
      lastTransitionTime: now,
    })),
    containerStatuses: spec.containers.map(({ name, image }) => ({
      ...{ name, image, state },
      ...{ imageID: '', restartCount: 0, ready: !done, started: !done },
    })),
  };
}

async function mark(api: KubeApi, pod: Pod): Promise<void> {
  const { namespace, name } = pod.metadata;
  const path = `/api/v1/namespaces/${namespace}/pods/${name}/status`;
  const { status } = await api.request('PATCH', path, { status: statusOf(pod) });
  if (status >= 500 || status === 429) throw new Error(`${path}: ${status}`);
}

/** Marks the Pods that wait, then those that come, until the watch ends. */
async function follow(api: KubeApi): Promise<void> {
  const { body } = await api.request<{ metadata: ObjectMeta; items: Pod[] }>('GET', PENDING);
  for (const pod of body.items) await mark(api, pod);
  const events = await api.open('GET', `${PENDING}&watch=true&resourceVersion=${body.metadata.resourceVersion}`);
  try {
    for await (const line of createInterface({ input: events })) {
      const { type, object } = JSON.parse(line) as { type: string; object: Pod };
      if (type === 'ADDED') await mark(api, object);
    }
  } finally {
    events.destroy();
  }
}

/** Marks every Pod ready, and a Job's Pod or a hook succeeded, until the returned function is called. */
export function markPodsReady(access: KubeAccess): () => void {
  const api = new KubeApi(access, 'kubelet');
  let stopped = false;
  void (async () => {
    while (!stopped) {
      // Whatever went wrong, listing again finds the Pods that were missed.
      await follow(api).catch(() => undefined);
      await sleep(1000, undefined, { ref: false });
    }
  })();
  return () => {
    stopped = true;
    api.close();
  };
}
