// Plans that change every child of a fleet. Its members are names for one API server, so each has children of its own names.
import assert from 'node:assert/strict';
import type { MemberPlan } from '@plumbline/model';
import pLimit from 'p-limit';
import { eventually } from '../../test/support';
import { median, millisecondsOf, range, takeTurns } from '../rig/sampling';
import { startStage, TENANT, type Stage } from '../rig/stage';
import { GROWTH } from '../scales';
import { count, LINEAR, type Figure, type Run } from '../scenario';

const CHILDREN = 5;
const PATIENCE_MS = 300_000;

const BLUEPRINT = {
  apiVersion: 'kro.run/v1alpha1',
  kind: 'ResourceGraphDefinition',
  metadata: { name: 'settings' },
  spec: {
    schema: { apiVersion: 'v1', kind: 'Settings', spec: { member: 'string', setting: 'string' } },
    resources: range(CHILDREN).map((at) => ({
      id: `map${at}`,
      template: {
        ...{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: `\${schema.spec.member}-${at}` } },
        data: { setting: '${schema.spec.setting}' },
      },
    })),
  },
};

/** Rolls a fleet out, and returns what plans a change of it. */
async function rollOut(
  { cluster, service: { api } }: Stage,
  fleet: string,
  size: number,
): Promise<() => Promise<void>> {
  const namespace = await cluster.namespace();
  const members = range(size).map((at) => `${fleet}-${at}`);
  const kubeconfig = cluster.api.kubeconfig();
  await pLimit(8).map(members, (member) =>
    api.ok('PUT', `${TENANT}/workspaces/${member}`, { kubeconfig, labels: { fleet, member } }),
  );
  const route = `${TENANT}/fleets/${fleet}`;
  const bodyWith = (setting: string): object => ({
    selector: { matchLabels: { fleet } },
    composition: { namespace, blueprint: { name: 'settings' }, values: { setting } },
    perWorkspace: members.map((member) => ({ selector: { matchLabels: { member } }, values: { member } })),
  });
  await api.ok('PUT', route, bodyWith('old'));
  await eventually(
    async () => assert.equal((await api.ok('GET', `${route}?spec=false`)).status.state, 'complete'),
    PATIENCE_MS,
  );
  return async () => {
    const plans: MemberPlan[] = (await api.ok('POST', `${route}/plan`, bodyWith('new'))).items;
    const updates = plans.flatMap(({ plan }) => plan?.items ?? []).filter(({ action }) => action === 'update');
    assert.equal(updates.length, size * CHILDREN);
  };
}

export async function* fleetPlan(run: Run): AsyncIterable<Figure> {
  const { fleetMembers: few, fleetRounds: rounds } = run.scale;
  const stage = await startStage(run);
  await stage.service.api.ok('PUT', `${TENANT}/blueprints/settings`, BLUEPRINT);
  run.progress('rolling out two fleets');
  const [planSmall, planLarge] = [await rollOut(stage, 'small', few), await rollOut(stage, 'large', few * GROWTH)];
  run.progress('planning them in turns');
  const samples = await takeTurns(rounds, {
    small: () => millisecondsOf(planSmall),
    large: () => millisecondsOf(planLarge),
  });
  const against = { name: count(few), value: median(samples.small) / 1000 };
  yield {
    name: `plan of ${count(few * GROWTH)} members`,
    value: median(samples.large) / 1000,
    unit: 's',
    against,
    ...LINEAR,
  };
}
