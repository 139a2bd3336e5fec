// The least work that gives the same objects. It records nothing, and runs inside the benchmark's process.
import { messageOf } from '@plumbline/model';
import pLimit from 'p-limit';
import type { TestCluster } from '../../test/support';
import { collectionOf, DECLARED, pathOf, type Manifest } from './objects';
import { watch } from './watching';

/** Requests in flight, for the floor and for the service alike. It is the service's default. */
export const CONCURRENCY = 8;

function apply(cluster: TestCluster, object: Manifest): Promise<unknown> {
  return cluster.ok('PATCH', `${pathOf(object)}?fieldManager=bare&force=true`, object, 'application/apply-patch+yaml');
}

export async function rawApplies(cluster: TestCluster, objects: Manifest[]): Promise<void> {
  await pLimit(CONCURRENCY).map(objects, (object) => apply(cluster, object));
}

/** Creates the ConfigMaps, which share a namespace, and applies each again when a watch shows it edited. */
export async function startBareLoop(cluster: TestCluster, maps: Manifest[]): Promise<void> {
  await rawApplies(cluster, maps);
  const byName = new Map(maps.map((map) => [map.metadata.name, map]));
  const limit = pLimit(CONCURRENCY);
  await watch(cluster, collectionOf(maps[0]!), (live) => {
    if (live.data?.setting === DECLARED) return;
    limit(apply, cluster, byName.get(live.metadata.name)!).catch((error: unknown) => console.error(messageOf(error)));
  });
}
