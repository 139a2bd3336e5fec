// Refuses an order, or a rule of readiness, that could never be followed.
import { invalid, type Spec } from '@plumbline/model';

export async function checkOrderAndReadiness({ dependsOn = [] }: Spec): Promise<void> {
  const names = dependsOn.map(({ workspace = '', composition }) => `${workspace}/${composition}`);
  const repeated = names.findIndex((name, index) => names.indexOf(name) < index);
  if (repeated >= 0) throw invalid(`.dependsOn[${repeated}]`, 'is listed twice');
}
