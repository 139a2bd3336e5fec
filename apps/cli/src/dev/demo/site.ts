// The demo's published blueprint, and a root of it.
import { isTrue, type Condition } from '@plumbline/model';
import { KubeApi } from '@plumbline/sandbox';
import { load } from 'js-yaml';
import { createIfAbsent, find, TENANT, WORKSPACE } from '../rest';
import { exampleFile } from './example-file';
import type { Filling } from './filling';
import { kubeCall } from '../kube-call';

const PUBLICATION = `${WORKSPACE}/publications/site`;
const NAMESPACE = 'marketing';

function untilReady(filling: Filling, path: string): Promise<void> {
  return filling.until(async () => {
    const conditions =
      (await find<{ status: { conditions: Condition[] } }>(filling.info, path))?.status.conditions ?? [];
    if (isTrue(conditions, 'Ready')) return undefined;
    return `it is not Ready: ${conditions.find(({ type }) => type === 'Ready')?.message ?? 'nothing has been applied'}`;
  });
}

async function createRoot(filling: Filling): Promise<void> {
  // The user may have taken it back since an interrupted fill.
  if (!(await find(filling.info, PUBLICATION))) return;
  const api = new KubeApi(filling.cluster.access, 'kubectl-create');
  try {
    await kubeCall(api, 'POST', '/api/v1/namespaces', { metadata: { name: NAMESPACE } });
    await kubeCall(
      api,
      'POST',
      `/apis/example.com/v1alpha1/namespaces/${NAMESPACE}/sites`,
      load(exampleFile('root.yaml')),
    );
  } finally {
    api.close();
  }
  await untilReady(filling, `${WORKSPACE}/compositions/site.${NAMESPACE}.blog`);
}

export async function publishSite(filling: Filling): Promise<void> {
  await filling.once('the blueprint site', async () => {
    await createIfAbsent(filling.info, `${TENANT}/blueprints/site`, exampleFile('blueprint.yaml'));
    await createIfAbsent(filling.info, PUBLICATION, exampleFile('publication.yaml'));
    await untilReady(filling, PUBLICATION);
  });
  await filling.once('the root blog', () => createRoot(filling));
}
