// From a spec's objects to desired children: their workspace, namespace, overrides and marks.
import { KubeError } from '@plumbline/kube';
import {
  CRD_KIND,
  digestOf,
  fields,
  groupKindOf,
  identityOf,
  inTurn,
  matchesTarget,
  Problem,
  refOf,
  TARGET_ANNOTATION,
  valueAt,
  type Failure,
  type KubeObject,
  type ObjectRef,
  type Override,
  type Spec,
} from '@plumbline/model';
import {
  applyOverrides,
  checkMergeCost,
  hookOf,
  mergeSchemasOfCrd,
  needsSchema,
  type MergeSchema,
} from '@plumbline/render';
import { failureOf, RECHECK_MS, refusal } from './failure';
import { withMarks } from './marks';
import { mergeSchemasIn, type MergeSchemas } from './merge-schemas';
import { checkOverridable } from './overridable';
import type { CompositionScope, Desired, Origin, Place } from './scope';

export interface Fault {
  workspace: string;
  ref: ObjectRef;
  failure: Failure;
}

export function childKey(placeId: string, ref: ObjectRef): string {
  return `${placeId}/${identityOf(ref)}`;
}

class Refused extends Error {
  constructor(readonly failure: Failure) {
    super(failure.message);
  }
}

function once<T>(cache: Map<string, Promise<T>>, key: string, load: () => Promise<T>): Promise<T> {
  if (!cache.has(key)) cache.set(key, load());
  return cache.get(key)!;
}

/** One render. An object that cannot be settled becomes a fault, and stops no other. */
export class Rendering {
  readonly children = new Map<string, Desired>();
  readonly faults: Fault[] = [];
  readonly skipped: { workspace: string; ref: ObjectRef; message: string }[] = [];
  /** The CRDs among the objects, by workspace and the kind that they define. */
  readonly definitions = new Map<string, KubeObject>();
  readonly usedOverrides = new Set<Override>();
  private readonly scopes = new Map<string, Promise<boolean>>();
  private readonly schemas = new Map<string, Promise<MergeSchemas>>();
  private readonly places = new Map<string, Promise<Place | undefined>>();
  private merges = 0;
  private patchedBytes = 0;

  constructor(
    private readonly scope: CompositionScope,
    private readonly spec: Spec,
    private readonly reach: string[] | null,
    private readonly earlier?: Failure,
  ) {}

  /** Makes a CRD known to the objects of its kind, whichever comes first. */
  define(object: KubeObject): void {
    if (groupKindOf(object) !== CRD_KIND) return;
    const [kind, group] = [fields('spec', 'names', 'kind'), fields('spec', 'group')].map((path) =>
      valueAt(object, path),
    );
    this.definitions.set(`${this.workspaceOf(object)}/${String(kind)}.${String(group)}`, object);
  }

  async add(object: KubeObject, origin?: Origin): Promise<Desired | undefined> {
    const [workspace, ref, hook] = [this.workspaceOf(object), refOf(object), hookOf(object)];
    try {
      if (!hook?.skip) return await this.settle(object, origin, hook?.message);
      this.skipped.push({ workspace, ref, message: hook.message });
    } catch (error) {
      this.faults.push({ workspace, ref, failure: this.failureOf(error) });
    }
    return undefined;
  }

  /** A fault of the whole spec. */
  fail(error: unknown): void {
    const ref = { apiVersion: '', kind: 'Composition', name: this.scope.name };
    this.faults.push({ workspace: this.scope.home.name, ref, failure: this.failureOf(error) });
  }

  private failureOf(error: unknown): Failure {
    if (error instanceof Refused) return error.failure;
    if (error instanceof Problem) return refusal('Invalid', error.message);
    if (error instanceof KubeError) return failureOf(error, { earlier: this.earlier });
    throw error;
  }

  private workspaceOf({ metadata }: KubeObject): string {
    return metadata.annotations?.[TARGET_ANNOTATION] ?? this.scope.home.name;
  }

  private async settle(given: KubeObject, origin: Origin | undefined, note: string | undefined): Promise<Desired> {
    const place = await this.placeOf(this.workspaceOf(given));
    const namespace = (await this.isNamespaced(place, given))
      ? (given.metadata.namespace ?? this.spec.namespace)
      : undefined;
    const { namespace: _given, ...metadata } = given.metadata;
    const placed = { ...given, metadata: namespace ? { ...metadata, namespace } : metadata };
    const ref = refOf(placed);
    const key = childKey(place.id, ref);
    if (this.children.has(key)) throw new Refused(refusal('Invalid', 'it is declared twice'));

    const overridden = await this.override(place, placed, origin?.id);
    const { owner } = this.scope;
    if (owner?.type === 'root' && overridden !== placed) checkOverridable(placed, overridden, owner.overridable);
    const object = withMarks(this.scope, place, overridden);
    const desired = {
      place,
      ref: refOf(object),
      object,
      hash: await inTurn(() => digestOf([this.scope.salt, object, origin])),
      origin,
      note,
    };
    this.children.set(key, desired);
    return desired;
  }

  private async placeOf(name: string): Promise<Place> {
    if (name === this.scope.home.name) return this.scope.home;
    const inReach = !this.reach || this.reach.includes(name);
    const place = inReach ? await once(this.places, name, () => this.scope.placeNamed(name)) : undefined;
    if (place) return place;
    // One message for both, so that it does not tell which workspaces exist.
    throw new Refused(
      refusal(
        'Forbidden',
        `there is no workspace ${JSON.stringify(name)} that this composition may write to`,
        RECHECK_MS,
      ),
    );
  }

  private isNamespaced(place: Place, object: KubeObject): Promise<boolean> {
    const { apiVersion, kind } = object;
    return once(this.scopes, `${place.id}/${apiVersion}/${kind}`, async () => {
      const crd = this.definitions.get(`${place.name}/${groupKindOf(object)}`);
      if (crd) return valueAt(crd, fields('spec', 'scope')) !== 'Cluster';
      return (await place.connection.discovery.require(apiVersion, kind)).namespaced;
    });
  }

  private async override(place: Place, object: KubeObject, id: string | undefined): Promise<KubeObject> {
    const overrides = (this.spec.overrides ?? []).filter(({ target }) =>
      matchesTarget(target, { ...refOf(object), id }),
    );
    if (!overrides.length) return object;
    for (const override of overrides) this.usedOverrides.add(override);
    this.merges += overrides.length;
    this.patchedBytes += JSON.stringify(overrides).length;
    if (this.spec.blueprint) checkMergeCost(this.merges, this.patchedBytes); // Manifests were counted on submission.
    const schema = needsSchema({ object, id }, overrides) ? await this.schemaOf(place, object) : undefined;
    return applyOverrides({ object, id }, this.spec.overrides ?? [], { keys: this.spec.keys, schema });
  }

  private async schemaOf(place: Place, object: KubeObject): Promise<MergeSchema | undefined> {
    const { apiVersion, kind } = object;
    const crd = this.definitions.get(`${place.name}/${groupKindOf(object)}`);
    const schemas = await once(this.schemas, `${place.id}/${apiVersion}/${crd ? kind : ''}`, async () =>
      crd ? mergeSchemasOfCrd(crd) : mergeSchemasIn(this.scope.tenantId, place, apiVersion),
    );
    const schema = schemas.get(`${apiVersion}/${kind}`);
    // Merging without the keys would give another object than a moment later.
    if (!schema && !crd) throw new KubeError('ServerError', `the workspace's OpenAPI does not describe ${kind} yet`);
    return schema;
  }
}
