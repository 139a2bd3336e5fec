// The demo's compositions, each in a namespace of its name.
import { isTrue, type Mode } from '@plumbline/model';
import type { Composition } from '../../api/replies';
import { call, find, WORKSPACE } from '../rest';
import { exampleFile, type Replacements } from './example-file';
import type { Filling } from './filling';

interface Revision {
  commit: string;
  replacements?: Replacements;
  stalls?: boolean;
}

export interface Application {
  name: string;
  mode?: Mode;
  revisions: Revision[];
}

export const APPLICATIONS: Application[] = [
  {
    name: 'storefront',
    revisions: [
      { commit: '3f9c2a1', replacements: { ':2.5.0': ':2.4.0', 'replicas: 3': 'replicas: 2', 'gzip on': 'gzip off' } },
      { commit: '8be41d7', replacements: { ':2.5.0': ':2.4.1', 'replicas: 3': 'replicas: 2' } },
      { commit: 'c05a6f3' },
    ],
  },
  { name: 'orders', revisions: [{ commit: '71d8e0b' }] },
  { name: 'search', mode: 'report', revisions: [{ commit: 'e2a47c9' }] },
  { name: 'mailer', revisions: [{ commit: '5c13b8e' }] },
  {
    name: 'billing',
    revisions: [
      { commit: '9a6f0d2', replacements: { ':4.1.0': ':4.0.2', readinesProbe: 'readinessProbe' } },
      { commit: 'd48b7a5', stalls: true },
    ],
  },
];

const pathOf = ({ name }: Application): string => `${WORKSPACE}/compositions/${name}`;

const sourceOf = ({ name, revisions }: Application, generation: number): string =>
  `https://git.example/apps/${name}/commit/${revisions[generation - 1]?.commit}`;

/** The composition, if it is as the demo left it at that generation. Any other is the user's, and is left alone. */
export async function untouched(
  { info }: Filling,
  application: Application,
  generation = application.revisions.length,
): Promise<Composition | undefined> {
  const found = await find<Composition & { spec: { source?: string } }>(info, pathOf(application));
  if (found?.generation !== generation || found.spec.source !== sourceOf(application, generation)) return undefined;
  return found.deletion || isTrue(found.status.conditions, 'Paused') ? undefined : found;
}

async function submit(filling: Filling, application: Application, generation: number): Promise<void> {
  const { name, mode = 'revert', revisions } = application;
  const path = pathOf(application);
  const isDue =
    generation > 1 ? await untouched(filling, application, generation - 1) : !(await find(filling.info, path));
  if (!isDue) return;
  const query = new URLSearchParams({ namespace: name, mode, source: sourceOf(application, generation) });
  const manifests = exampleFile(`demo/${name}.yaml`, revisions[generation - 1]?.replacements);
  await call(filling.info, 'PUT', `${path}?${query.toString()}`, manifests);
}

async function obstacle(filling: Filling, application: Application, generation: number): Promise<string | undefined> {
  const composition = await untouched(filling, application, generation);
  if (!composition) return undefined;
  const conditions = composition.status.conditions.filter((one) => one.observedGeneration === generation);
  const goal = application.revisions[generation - 1]?.stalls ? 'Stalled' : 'Ready';
  if (isTrue(conditions, goal)) return undefined;
  const why = conditions.find(({ type }) => type === 'Ready')?.message ?? 'nothing has been applied';
  if (isTrue(conditions, 'Stalled')) throw new Error(`it is stalled: ${why}`);
  return `it is not ${goal}: ${why}`;
}

export async function deploy(filling: Filling, application: Application): Promise<void> {
  for (let generation = 1; generation <= application.revisions.length; generation++) {
    await filling.once(`revision ${generation} of ${application.name}`, async () => {
      await submit(filling, application, generation);
      await filling.until(() => obstacle(filling, application, generation));
    });
  }
}
