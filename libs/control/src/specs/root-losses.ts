// What a publication's next spec would cost its roots: the values that they set, and most of their children.
import { checkValues, carryValues, type Blueprint, type CarriedValues } from '@plumbline/blueprint';
import { eachPaced, isObject, Problem, withField } from '@plumbline/model';
import type { JsonObject, PublicationSpec, Spec } from '@plumbline/model';
import { compiledBlueprint, forEachRoot } from '@plumbline/planner';
import * as store from '@plumbline/store';
import type { Call } from '../operation';
import { describePrune, forecastPrune } from './prune-forecast';

const MOST_NAMED = 10;

export interface Upgrade {
  workspace: store.Workspace;
  name: string;
  current?: store.Publication;
  spec: PublicationSpec;
  blueprint: Blueprint;
  confirmPrune?: boolean;
  confirmBreaking?: boolean;
}

/** Gives the values of a root as the next version would read them. */
type Carry = (values: JsonObject, hasOverrides: boolean) => CarriedValues;

async function carrierOf(call: Call, { name, current, spec, blueprint }: Upgrade): Promise<Carry> {
  const before = current && (await compiledBlueprint(call.db, call.tenant.id, { name, version: current.spec.version }));
  return (values, hasOverrides) => {
    const carried = carryValues(before, blueprint, values);
    if (hasOverrides && !spec.overridable?.length) carried.breaks.push('.spec.overrides is dropped');
    return carried;
  };
}

/** A root that is refused, or was edited a moment ago, has values that no revision holds. Undefined where unreadable. */
async function liveBreaks(call: Call, upgrade: Upgrade, carry: Carry): Promise<Map<string, string[]> | undefined> {
  const { workspace, current, spec: next, blueprint } = upgrade;
  if (workspace.status.conditions.some(({ type, status }) => type === 'Reachable' && status === 'False')) return;
  const takesOverrides = Boolean((current?.spec ?? next).overridable?.length);
  const found = new Map<string, string[]>();
  const where = { workspaceId: workspace.id, rootType: blueprint, isExport: next.export === true };
  const isRead = await forEachRoot(call, where, (root, name) => {
    const spec = isObject(root.spec) ? root.spec : {};
    const hasOverrides = takesOverrides && Array.isArray(spec.overrides) && spec.overrides.length > 0;
    const { breaks } = carry(takesOverrides ? withField(spec, 'overrides', undefined) : spec, hasOverrides);
    if (breaks.length && !root.metadata.deletionTimestamp) found.set(name, breaks);
  });
  return isRead ? found : undefined;
}

/** Undefined where the values do not fit, so that the root's last good revision stays in force. */
function nextSpecOf({ name, spec, blueprint }: Upgrade, before: Spec, values: JsonObject): Spec | undefined {
  try {
    const overrides = spec.overridable?.length ? before.overrides : undefined;
    const { version, defaultTarget } = spec;
    return {
      ...before,
      blueprint: { name, version },
      values: checkValues(blueprint, values),
      overrides,
      defaultTarget,
    };
  } catch (error) {
    if (error instanceof Problem) return undefined;
    throw error;
  }
}

function listed(parts: string[], separator: string): string {
  const more = parts.length > MOST_NAMED ? [`and ${parts.length - MOST_NAMED} more`] : [];
  return [...parts.slice(0, MOST_NAMED), ...more].join(separator);
}

function refuseUnconfirmed(upgrade: Upgrade, breaks: Map<string, string[]>, prunes: string[]): void {
  const roots = [...breaks].map(([root, fields]) => `in "${root}", ${listed(fields, ', ')}`);
  const questions = [
    {
      isOpen: roots.length && !upgrade.confirmBreaking,
      flag: 'confirmBreaking',
      text: `breaks fields that roots set: ${listed(roots, '; ')}`,
    },
    { isOpen: prunes.length && !upgrade.confirmPrune, flag: 'confirmPrune', text: `drops ${listed(prunes, ', ')}` },
  ].filter(({ isOpen }) => isOpen);
  if (!questions.length) return;
  const flags = questions.map(({ flag }) => `${flag}=true`).join(' and ');
  const detail = questions.map(({ text }) => text).join('. It also ');
  throw new Problem('Conflict', `this ${detail}. If that is meant, pass ${flags}`);
}

/** Refuses a loss that is not confirmed. Returns what to store with the publication, and what the history says of it. */
export async function checkRootLosses(call: Call, upgrade: Upgrade): Promise<store.RootLosses> {
  const { workspace, name, confirmPrune } = upgrade;
  const carry = await carrierOf(call, upgrade);
  const storedBreaks = new Map<string, string[]>();
  const prunes: string[] = [];
  const changesTarget = upgrade.spec.defaultTarget !== upgrade.current?.spec.defaultTarget;
  const moved: string[] = [];
  const guardChanges: store.PruneGuardChange[] = [];

  const lookup = { tenantId: call.tenant.id, workspace: workspace.name, scope: call.access.scope };
  await eachPaced((await store.rootCompositionNames(call.db, workspace.id, name)).sort(), async (root) => {
    const composition = await store.findComposition(call.db, lookup, root);
    if (composition?.owner?.type !== 'root' || composition.deletion || composition.owner.isLetGo) return;
    const { spec: before } = await store.readRevision(call.db, composition.id, composition.generation);
    const { values, breaks } = carry(before.values ?? {}, before.overrides !== undefined);
    if (breaks.length) storedBreaks.set(root, breaks);
    const spec = nextSpecOf(upgrade, before, values);
    // A root whose values do not fit moves later, when it is edited, and nobody is asked then.
    if (!spec && changesTarget) moved.push(`"${root}"`);
    if (!spec) return;
    const next = { spec, confirmPrune, isRevised: true };
    const { largePrune, guardChange } = await forecastPrune(call, { ...composition, spec: before }, next);
    if (largePrune) prunes.push(describePrune(root, largePrune));
    else if (changesTarget) moved.push(`"${root}"`);
    if (guardChange) guardChanges.push(guardChange);
  });

  // However few children each root has, another default target makes them all anew.
  const from = upgrade.current?.spec.defaultTarget ?? workspace.name;
  if (moved.length) prunes.unshift(`the children in ${from} of ${listed(moved, ', ')}`);

  const breaks = (await liveBreaks(call, upgrade, carry)) ?? storedBreaks;
  refuseUnconfirmed(upgrade, breaks, prunes);
  const confirmed = [
    ...(breaks.size ? [`confirmed to break the fields of ${listed([...breaks.keys()], ', ')}`] : []),
    ...(prunes.length ? [`confirmed to drop ${listed(prunes, ', ')}`] : []),
  ];
  return { guardChanges, confirmed };
}
