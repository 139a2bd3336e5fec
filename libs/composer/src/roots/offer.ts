// How a publication offers its kind: by a CRD in its own workspace, or by an APIExport and its schema to all of kcp.
import { claimedKindsOf, crdOf, type Blueprint } from '@plumbline/blueprint';
import { API_EXPORTS, API_SCHEMAS, apiExportOf, apiSchemaOf, clusterOf } from '@plumbline/kube';
import type { KubeError, Selection } from '@plumbline/kube';
import { definitionNameOf, isClaimable, isInConsumer } from '@plumbline/model';
import type { ClaimableKind, ConditionState, KubeObject } from '@plumbline/model';
import { loadBlueprint } from '@plumbline/planner';
import { childrenUnderProvider } from '@plumbline/store';
import { Mirror } from '../workspace/mirror';
import { installSchema } from './api-schema';
import { installDefinition, obstacleIn, withMark } from './definition';
import { ExportedRoots } from './exported-roots';
import { OwnRoots } from './own-roots';
import type { Publishing } from './publishing';
import type { RootListener, RootSource } from './root-source';

const CRDS = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };

interface Desired {
  definition: KubeObject;
  schema?: KubeObject;
}

/** A claim that only an earlier version needed stays for as long as it has children to prune. */
async function claimsOf({ home, publication }: Publishing, blueprint: Blueprint): Promise<ClaimableKind[]> {
  const children = await childrenUnderProvider(home.settings.db, home.workspace.id, publication.blueprint);
  const held = children.flatMap((child) => (isClaimable(child) && isInConsumer(child.owner, child) ? child.kind : []));
  return [...new Set([...claimedKindsOf(blueprint), ...held])].sort();
}

async function desiredOf(publishing: Publishing): Promise<Desired> {
  const { settings, workspace } = publishing.home;
  const { blueprint: name, spec } = publishing.publication;
  const blueprint = await loadBlueprint(settings.db, workspace.tenantId, { name, version: spec.version });
  const crd = withMark(publishing, crdOf(blueprint, { overridable: Boolean(spec.overridable?.length) }));
  if (!spec.export) return { definition: crd };
  const schema = apiSchemaOf(crd, spec.version);
  return { definition: apiExportOf(crd, schema.metadata.name, await claimsOf(publishing, blueprint)), schema };
}

export class Offer {
  private readonly definitions: Mirror;
  private readonly schemas?: Mirror;

  private constructor(
    private readonly publishing: Publishing,
    private readonly desired: Desired | undefined,
    onChange: () => void,
  ) {
    const { spec, rootType } = publishing.publication;
    const watch = (type: Selection, name: string): Mirror =>
      new Mirror(publishing.home.targets.home, {
        selection: { ...type, fieldSelector: `metadata.name=${name}` },
        maxObjects: 1,
        keyOf: () => '',
        onChange: () => onChange(),
      });
    this.definitions = watch(spec.export ? API_EXPORTS : CRDS, definitionNameOf(rootType));
    this.schemas = desired?.schema && watch(API_SCHEMAS, desired.schema.metadata.name);
  }

  /** Watches what it installs. A withdrawn publication installs nothing, and its blueprint may be gone. */
  static async open(publishing: Publishing, onChange: () => void): Promise<Offer> {
    return new Offer(publishing, publishing.publication.withdrawn ? undefined : await desiredOf(publishing), onChange);
  }

  /** The watches are up, so that what they lack is absent. */
  get isKnown(): boolean {
    return this.mirrors.every(({ objects }) => objects !== undefined);
  }

  get error(): KubeError | undefined {
    return this.definitions.error ?? this.schemas?.error;
  }

  /** The CRD or the APIExport as it is. */
  get definition(): KubeObject | undefined {
    return this.definitions.objects?.get('');
  }

  async install(): Promise<ConditionState> {
    const { publishing, definition: live } = this;
    const { definition, schema } = this.desired!;
    const obstacle =
      obstacleIn(publishing, live) ??
      (schema && (await installSchema(publishing, schema, this.schemas?.objects?.get(''))));
    return obstacle ?? installDefinition(publishing, definition, live);
  }

  rootsOf(definition: KubeObject, listener: RootListener): RootSource {
    const { publishing, desired } = this;
    if (!publishing.publication.spec.export) return new OwnRoots(publishing, listener);
    const exported = { provider: clusterOf(definition) ?? '', name: definition.metadata.name };
    return new ExportedRoots(publishing, exported, desired?.schema?.metadata.name, listener);
  }

  wake(): void {
    for (const mirror of this.mirrors) mirror.wake();
  }

  stop(): void {
    for (const mirror of this.mirrors) mirror.watch.stop();
  }

  private get mirrors(): Mirror[] {
    return this.schemas ? [this.definitions, this.schemas] : [this.definitions];
  }
}
