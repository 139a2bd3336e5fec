import assert from 'node:assert/strict';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@plumbline/model';
import { eventually, onCleanUp, type TestCluster } from '../../test/support';
import type { Manifest } from './objects';

const QUIET_MS = 500;

async function versionOf(cluster: TestCluster, collection: string): Promise<string> {
  return (await cluster.ok('GET', `${collection}?limit=1`)).metadata.resourceVersion;
}

/** Reports each object that is modified from now until the scenario ends. */
export async function watch(cluster: TestCluster, collection: string, report: (live: Manifest) => void): Promise<void> {
  let version = await versionOf(cluster, collection);
  let isWanted = true;
  onCleanUp(() => (isWanted = false));
  const read = async (): Promise<void> => {
    // The server ends a watch that falls behind.
    while (isWanted) {
      const input = await cluster.api.open('GET', `${collection}?watch=true&resourceVersion=${version}`);
      assert.equal(input.statusCode, 200);
      for await (const line of createInterface({ input })) {
        const event = JSON.parse(line);
        if (event.type === 'ERROR') throw new Error(event.object.message);
        version = event.object.metadata.resourceVersion;
        if (event.type === 'MODIFIED') report(event.object);
      }
    }
  };
  read().catch((error: unknown) => isWanted && console.error(`The watch of ${collection} broke: ${messageOf(error)}`));
}

/** Waits for a pause in the cluster's writes. Events follow reverts, and must not be charged to the next contender. */
export async function untilQuiet(cluster: TestCluster): Promise<void> {
  const version = (): Promise<string> => versionOf(cluster, '/api/v1/namespaces');
  await eventually(async () => {
    assert.equal(await version(), await sleep(QUIET_MS).then(version), 'the writes to the cluster do not end');
  }, 120_000);
}
