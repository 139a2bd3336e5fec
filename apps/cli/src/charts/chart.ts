// From `--chart` to the fields of a spec: its manifests, and the generated values that are to be kept.
import { setTimeout as sleep } from 'node:timers/promises';
import { jsonEqual, printPath, type KubeObject, type SetOnce } from '@plumbline/model';
import { hookOf } from '@plumbline/render';
import { refusal } from '../failure';
import { note } from '../output/terminal';
import { differencesOf, keyOf, nameOf, type Varying } from './differences';
import { Helm, type ChartOptions, type Release } from './helm';
import { fixedPaths, isSameIn, uncovered, withGenerated, without, type KeptPath, type Render } from './kept-paths';
import { objectsIn } from './rendered-objects';

export interface ChartRequest extends ChartOptions {
  generated?: 'keep' | 'rotate';
}

/** The composition or the fleet that a chart is rendered for. */
export interface ChartTarget {
  release: Release;
  setOnce: SetOnce[];
  wasApplied: boolean;
  /** Whether objects of this first install exist already, and are to be adopted or observed. */
  takesExisting?(install: Render): Promise<boolean>;
}

export interface ChartSpec {
  manifests: KubeObject[];
  /** Set where it differs from the target's. */
  setOnce?: SetOnce[];
}

const runs = (object: KubeObject): boolean => !hookOf(object)?.skip;

function list(heading: string, lines: string[]): void {
  if (lines.length) note(heading);
  for (const line of lines) note(`  ${line}`);
}

const linesOf = (varying: Varying[]): string[] =>
  varying.flatMap(({ object, paths }) => paths.map((path) => `${object.kind}/${nameOf(object)} ${printPath(path)}`));

const lineOf = ({ entry: { target }, path }: KeptPath): string => `${target.kind ?? '*'}/${target.name ?? '*'} ${path}`;

/** A skipped hook that varies is left out. It would make every apply a new revision, and so run the other hooks. */
function withoutVaryingSkipped(first: KubeObject[], second: KubeObject[]): KubeObject[] {
  const again = new Map(second.map((object) => [keyOf(object), object]));
  return first.filter((object) => runs(object) || jsonEqual(object, again.get(keyOf(object))));
}

function refuseUnkept(unstable: string[], unkept: Varying[], generated: ChartRequest['generated']): void {
  if (generated === 'rotate') return;
  if (unstable.length) {
    list('The chart generates names:', unstable);
    const advice = "Fix them in the chart's values, or give --generated=rotate to replace them at every apply.";
    throw refusal('A generated name cannot be kept, so nothing was applied.', advice);
  }
  if (generated === 'keep' || !unkept.length) return;
  list('These values differ between two renders of the chart:', linesOf(unkept));
  const advice = 'Give --generated=keep to keep their first values, or --generated=rotate to take new ones this time.';
  throw refusal('The chart generates values that every apply would change, so nothing was applied.', advice);
}

/**
 * The paths that were kept because they were generated, and that now have a fixed value or none. An install must agree:
 * a chart may generate a value only then, and count on `lookup` to find it in an upgrade.
 */
async function releasedOf(fixed: KeptPath[], render: Render, install: () => Promise<Render>): Promise<KeptPath[]> {
  const candidates = fixed.filter(({ entry }) => entry.generated);
  if (!candidates.length) return [];
  const other = await install();
  return candidates.filter((kept) => isSameIn(kept, render, other));
}

export async function renderChart(request: ChartRequest, target: ChartTarget): Promise<ChartSpec> {
  const { namespace } = target.release;
  const helm = await Helm.open(request, target.release);
  const render = async (isUpgrade: boolean): Promise<Render> => ({
    objects: objectsIn(await helm.template(isUpgrade)),
    namespace,
  });

  let isUpgrade = target.wasApplied;
  let first = await render(isUpgrade);
  if (!isUpgrade && (await target.takesExisting?.(first))) {
    isUpgrade = true;
    first = await render(isUpgrade);
  }
  // A chart that writes the time would look fixed if both renders fell into one second.
  await sleep(1001 - (Date.now() % 1000));
  const second = await render(isUpgrade);

  const { varying, unstable } = differencesOf(first.objects.filter(runs), second.objects.filter(runs));
  const before = target.setOnce;
  const unkept = uncovered(varying, before, namespace);
  refuseUnkept(unstable, unkept, request.generated);
  const added = request.generated === 'keep' ? unkept : [];
  const fixed = fixedPaths(varying, before, namespace);
  const released = await releasedOf(fixed, first, () => (isUpgrade ? render(false) : Promise.resolve(second)));

  list('These generated values keep their first value from now on:', linesOf(added));
  list('These values are no longer generated, and follow the chart again:', released.map(lineOf));
  const frozen = fixed.filter((kept) => !released.includes(kept));
  list('setOnce keeps the first value of these, whatever the chart now says:', frozen.map(lineOf));

  const manifests = withoutVaryingSkipped(first.objects, second.objects);
  if (!added.length && !released.length) return { manifests };
  return { manifests, setOnce: withGenerated(without(before, released), added, first) };
}
