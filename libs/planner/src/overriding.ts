// Merges a spec's overrides into the objects of one render.
import { KubeError } from '@plumbline/kube';
import { cached, matchesTarget, refOf, type KubeObject, type Override, type Spec } from '@plumbline/model';
import { applyOverrides, checkMergeCost, mergeSchemasOfCrd, needsSchema, type MergeSchema } from '@plumbline/render';
import type { Target } from './context';
import { mergeSchemasIn, type MergeSchemas } from './merge-schemas';

export class Overriding {
  /** The overrides that have matched an object so far. */
  readonly used = new Set<Override>();
  private readonly schemas = new Map<string, Promise<MergeSchemas>>();
  private merges = 0;
  private patchedBytes = 0;

  /** `definitionOf` gives the CRD of an object's kind, where the spec brings that itself. */
  constructor(
    private readonly tenantId: string,
    private readonly spec: Spec,
    private readonly definitionOf: (target: Target, object: KubeObject) => KubeObject | undefined,
  ) {}

  overridesOf(object: KubeObject, id: string | undefined): Override[] {
    return (this.spec.overrides ?? []).filter(({ target }) => matchesTarget(target, { ...refOf(object), id }));
  }

  async apply(target: Target, object: KubeObject, id: string | undefined, only?: Override[]): Promise<KubeObject> {
    const overrides = only ?? this.overridesOf(object, id);
    if (!overrides.length) return object;
    for (const override of overrides) this.used.add(override);
    this.merges += overrides.length;
    this.patchedBytes += JSON.stringify(overrides).length;
    if (this.spec.blueprint) checkMergeCost(this.merges, this.patchedBytes); // Manifests were counted on submission.
    const schema = needsSchema({ object, id }, overrides) ? await this.schemaOf(target, object) : undefined;
    return applyOverrides({ object, id }, only ?? this.spec.overrides ?? [], { keys: this.spec.keys, schema });
  }

  private async schemaOf(target: Target, object: KubeObject): Promise<MergeSchema | undefined> {
    const { apiVersion, kind } = object;
    const crd = this.definitionOf(target, object);
    const schemas = await cached(this.schemas, `${target.id}/${apiVersion}/${crd ? kind : ''}`, async () =>
      crd ? mergeSchemasOfCrd(crd) : mergeSchemasIn(this.tenantId, target, apiVersion),
    );
    const schema = schemas.get(`${apiVersion}/${kind}`);
    // The server's OpenAPI lags a new kind. A merge without its list keys would give another object now than a moment later.
    if (!schema && !crd) throw new KubeError('ServerError', `the workspace's OpenAPI does not describe ${kind} yet`);
    return schema;
  }
}
