// From a spec's objects to desired children: their workspace, namespace, overrides and marks.
import type { ExternalRef, Written } from '@plumbline/blueprint';
import { KubeError } from '@plumbline/kube';
import {
  cached,
  consumerOf,
  CRD_KIND,
  digestOf,
  fields,
  firstFew,
  groupKindOf,
  identityOf,
  inTurn,
  isClaimable,
  isForConsumer,
  namespacesAmong,
  Problem,
  reachesNamespace,
  reachesWorkspace,
  refOf,
  valueAt,
  withLimitMark,
  type Failure,
  type KubeObject,
  type ObjectRef,
  type Override,
  type Scope,
  type Spec,
} from '@plumbline/model';
import { foldDuplicates, placementOf, type Placement } from '@plumbline/render';
import { namespaceOf, whyOutOfBounds, workspaceOf } from './destination';
import { joinNotes } from './dry-run';
import { duplicatesNote } from './duplicates';
import { failureOf, RECHECK_MS, refusal } from './failure';
import { markedHead, markingParts } from './marking';
import { withMarks, withoutMarks } from './marks';
import { checkOverridable } from './overridable';
import type { CompositionContext, Desired, Origin, StoredBaseline, Target } from './context';
import { Overriding } from './overriding';

/** An object of the spec that could not be rendered. */
export interface RenderFault {
  workspace: string;
  ref: ObjectRef;
  failure: Failure;
  placement?: Placement;
  /** It can never be applied by this revision. */
  isBeyondLimit?: boolean;
}

export function childKey(targetId: string, ref: ObjectRef): string {
  return `${targetId}/${identityOf(ref)}`;
}

class Refused extends Error {
  constructor(readonly failure: Failure) {
    super(failure.message);
  }
}

class BeyondLimit extends Refused {}

/** One render of a spec. An object that cannot be rendered becomes a fault, and stops no other. */
export class Rendering {
  /** With the hooks that are applied in place. */
  readonly children = new Map<string, Desired>();
  /** The Jobs and Pods that run as hooks, and so are no children. */
  readonly awaitedHooks = new Map<string, Desired>();
  readonly faults: RenderFault[] = [];
  /** Those of the hooks that only a deletion runs. They hold no revision back. */
  readonly laterFaults: RenderFault[] = [];
  readonly skipped: { workspace: string; ref: ObjectRef; message: string }[] = [];
  /** The CRDs among the objects, by workspace and the kind that they define. */
  readonly definitions = new Map<string, KubeObject>();
  /** False where a workspace has not said whether some object's kind is namespaced. */
  knowsScopes = true;
  readonly overriding: Overriding;
  private readonly occupied = new Set<string | undefined>();
  private readonly namespacedKinds = new Map<string, Promise<boolean>>();
  private readonly targets = new Map<string, Promise<Target | undefined>>();
  private readonly marking: Override[];

  constructor(
    private readonly context: CompositionContext,
    private readonly spec: Spec,
    private readonly scope: Scope,
    private readonly rootKinds: ReadonlySet<string>,
    private readonly earlier?: Failure,
  ) {
    this.marking = markingParts(spec.overrides);
    this.overriding = new Overriding(context.tenantId, spec, (target, object) => this.definitionOf(target, object));
  }

  /** Those of the children and the hooks, and of the objects that are allowed and have some other fault. */
  get namespaces(): string[] {
    return namespacesAmong(this.occupied);
  }

  /**
   * Makes a CRD known to the objects of its kind, whichever comes first. Under a limit it is never applied, and so is not
   * believed: it could call any cluster-scoped kind a namespaced one.
   */
  define(object: KubeObject): void {
    if (groupKindOf(object) !== CRD_KIND || this.scope.namespaces) return;
    const kind = valueAt(object, fields('spec', 'names', 'kind'));
    const group = valueAt(object, fields('spec', 'group'));
    this.definitions.set(`${this.workspaceOf(object)}/${String(kind)}.${String(group)}`, object);
  }

  async add(object: KubeObject, origin?: Origin, written?: Written): Promise<Desired | undefined> {
    const workspace = this.workspaceOf(object);
    const ref = refOf(object);
    const { namespace, ordering = 'follow' } = this.spec;
    // An override may give an object a wave, or make a hook of it.
    const head = this.marking.length ? await markedHead(object, { id: origin?.id, namespace }, this.marking) : object;
    let placement: Placement | undefined;
    try {
      const found = placementOf(head, this.context.predatesOrder ? 'none' : ordering);
      if (found?.skip) {
        this.skipped.push({ workspace, ref, message: found.message });
        for (const override of this.overriding.overridesOf(head, origin?.id)) this.overriding.used.add(override);
        return undefined;
      }
      placement = found;
      return await this.render(object, origin, placement, written);
    } catch (error) {
      const isForDeletion = placement?.hook?.moments.every(({ event }) => event === 'delete');
      const isBeyondLimit = error instanceof BeyondLimit;
      (isForDeletion && !isBeyondLimit ? this.laterFaults : this.faults).push({
        workspace,
        ref,
        failure: this.failureOf(error),
        placement,
        isBeyondLimit,
      });
      return undefined;
    }
  }

  /** Of the children that it does not name: release 0.1.0 applied some hooks that are skipped now, and they stay until the next revision. */
  spares(ref: ObjectRef): boolean {
    if (!this.context.predatesOrder) return false;
    return this.skipped.some((one) => groupKindOf(one.ref) === groupKindOf(ref) && one.ref.name === ref.name);
  }

  /**
   * For a hook that is not applied again: the manifest that it last had, with the edits that have been accepted. Undefined
   * where none has been, or where that is a fault.
   */
  async amended(desired: Desired, applied: () => Promise<StoredBaseline | undefined>): Promise<Desired | undefined> {
    const { target, ref, origin, placement } = desired;
    const accepted = this.overriding.overridesOf(desired.object, origin?.id).filter((override) => override.accepted);
    const baseline = accepted.length ? await applied() : undefined;
    if (!baseline) return undefined;
    try {
      const overridden = await this.overriding.apply(target, withoutMarks(baseline.declared), origin?.id, accepted);
      const object = this.withLimit(withMarks(this.context, target, overridden, placement?.hook));
      return { ...desired, object, origin: baseline.origin, hash: this.hashOf(object, baseline.origin) };
    } catch (error) {
      this.faults.push({ workspace: target.name, ref, failure: this.failureOf(error), placement });
      return undefined;
    }
  }

  withLimit(object: KubeObject): KubeObject {
    const { namespaces } = this.scope;
    return namespaces && this.rootKinds.has(groupKindOf(object)) ? withLimitMark(object, namespaces) : object;
  }

  /** A child is applied where this differs from what it was last applied with. */
  hashOf(object: KubeObject, origin: Origin | undefined): string {
    return digestOf([this.context.salt, object, origin]);
  }

  /** Records a fault of the whole spec, rather than of one object. */
  fail(failure: Failure): void {
    const ref = { apiVersion: '', kind: 'Composition', name: this.context.name };
    this.faults.push({ workspace: this.context.home.name, ref, failure });
  }

  /** Throws an error that is no fault of the spec or the workspace. */
  failureOf(error: unknown): Failure {
    if (error instanceof Refused) return error.failure;
    if (error instanceof Problem) return refusal('Invalid', error.message);
    if (error instanceof KubeError) return failureOf(error, { earlier: this.earlier });
    throw error;
  }

  /** Where an external reference is read, if the scope allows it. */
  async targetOfReference({ apiVersion, kind, namespace }: ExternalRef): Promise<Target> {
    const target = await this.targetOf(this.spec.defaultTarget ?? this.context.home.name);
    if (!this.scope.namespaces) return target;
    const { namespaced } = await target.connection.discovery.require(apiVersion, kind);
    const what = `the external reference to ${kind}`;
    if (namespaced && namespace === undefined) throw this.beyondLimit(`${what} names no namespace`);
    this.checkNamespace(what, namespaced ? namespace : undefined);
    return target;
  }

  /** Every child, hook and external reference passes here. No override can move an object afterwards. */
  private checkNamespace(what: string, namespace: string | undefined): void {
    if (reachesNamespace(this.scope, namespace)) return;
    const place = namespace === undefined ? 'cluster-scoped' : `in the namespace ${JSON.stringify(namespace)}`;
    throw this.beyondLimit(`${what} is ${place}`);
  }

  private beyondLimit(fact: string): Refused {
    const limit = firstFew(this.scope.namespaces ?? [], 10) || 'that two callers have in common';
    return new BeyondLimit(refusal('Forbidden', `${fact}, and this revision is limited to the namespaces ${limit}`));
  }

  private workspaceOf(object: KubeObject): string {
    return workspaceOf(object, this.context.home.name, this.spec);
  }

  private async render(
    given: KubeObject,
    origin: Origin | undefined,
    placement?: Placement,
    written?: Written,
  ): Promise<Desired> {
    const { owner, home } = this.context;
    const { workspace, namespace } = await this.placeOf(given);
    this.checkNamespace('it', namespace);
    this.occupied.add(namespace);
    const { namespace: _given, ...metadata } = given.metadata;
    const namespaced = { ...given, metadata: namespace ? { ...metadata, namespace } : metadata };
    const ref = refOf(namespaced);
    const key = childKey(workspace.id, ref);
    if (this.children.has(key) || this.awaitedHooks.has(key))
      throw new Refused(refusal('Invalid', 'it is declared twice'));

    const overridden = await this.overriding.apply(workspace, namespaced, origin?.id);
    if (owner?.type === 'root' && overridden !== namespaced)
      checkOverridable(namespaced, overridden, owner.overridable);
    const consumer = consumerOf(owner);
    const child = { object: namespaced, overridden, isInProvider: workspace === home };
    const excess = consumer && whyOutOfBounds(consumer, child, written);
    if (excess) throw new Refused(refusal('Invalid', excess));
    const target = consumer && isForConsumer(given) ? this.consumerFor(given, placement) : workspace;
    const duplicates = await inTurn(() => duplicatesNote(overridden, origin));
    const folded = duplicates ? await inTurn(() => foldDuplicates(overridden)) : overridden;
    const object = this.withLimit(withMarks(this.context, target, folded, placement?.hook));
    const desired = {
      target,
      ref: refOf(object),
      object,
      hash: await inTurn(() => this.hashOf(object, origin)),
      origin,
      placement,
      note: joinNotes(placement?.note, duplicates),
    };
    (placement?.hook?.isAwaited ? this.awaitedHooks : this.children).set(key, desired);
    return desired;
  }

  private async placeOf(object: KubeObject): Promise<{ workspace: Target; namespace?: string }> {
    try {
      // A consumer shows no schemas, so the provider answers for the kinds that go there.
      const workspace = await this.targetOf(this.workspaceOf(object));
      const isNamespaced = await this.isNamespaced(workspace, object);
      return { workspace, namespace: isNamespaced ? namespaceOf(object, this.spec, this.context.owner) : undefined };
    } catch (error) {
      this.knowsScopes = false;
      throw error;
    }
  }

  private consumerFor(object: KubeObject, placement: Placement | undefined): Target {
    const consumer = this.context.consumer!;
    if (placement?.hook || !isClaimable(object))
      throw new Refused(refusal('Invalid', 'only a Secret or a ConfigMap that is no hook can go to the consumer'));
    const obstacle = consumer.claimObstacle?.(object.kind);
    if (obstacle) throw obstacle;
    return consumer;
  }

  private async targetOf(name: string): Promise<Target> {
    if (name === this.context.home.name) return this.context.home;
    const inReach = reachesWorkspace(this.scope, name);
    const target = inReach ? await cached(this.targets, name, () => this.context.targetNamed(name)) : undefined;
    if (target) return target;
    // A workspace that is missing and one that is out of reach get the same message, so that it does not tell which workspaces exist.
    throw new Refused(
      refusal(
        'Forbidden',
        `there is no workspace ${JSON.stringify(name)} that this composition may write to`,
        RECHECK_MS,
      ),
    );
  }

  private isNamespaced(target: Target, object: KubeObject): Promise<boolean> {
    const { apiVersion, kind } = object;
    return cached(this.namespacedKinds, `${target.id}/${apiVersion}/${kind}`, async () => {
      const crd = this.definitionOf(target, object);
      if (crd) return valueAt(crd, fields('spec', 'scope')) !== 'Cluster';
      return (await target.connection.discovery.require(apiVersion, kind)).namespaced;
    });
  }

  private definitionOf(target: Target, object: KubeObject): KubeObject | undefined {
    return this.definitions.get(`${target.name}/${groupKindOf(object)}`);
  }
}
