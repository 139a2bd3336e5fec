// Refuses an order, or a rule of readiness, that could never be followed.
import { invalid, type Spec } from '@plumbline/model';
import { checkOrder, compileReadiness } from '@plumbline/planner';

export async function checkOrderAndReadiness(spec: Spec): Promise<void> {
  const { dependsOn = [], readiness, manifests = [] } = spec;
  const names = dependsOn.map(({ workspace = '', composition }) => `${workspace}/${composition}`);
  const repeated = names.findIndex((name, index) => names.indexOf(name) < index);
  if (repeated >= 0) throw invalid(`.dependsOn[${repeated}]`, 'is listed twice');
  compileReadiness(readiness);
  await checkOrder(
    manifests.map((object) => ({ object })),
    spec,
  );
}
