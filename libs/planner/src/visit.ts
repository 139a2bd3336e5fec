// Connections for one API call, which may run on a replica that has no composer for these workspaces.
import { KubeError, type Connections, type BorrowedConnection } from '@plumbline/kube';
import { Problem, storableText, type KubeObject, type ObjectRef } from '@plumbline/model';
import type { MergeSchema } from '@plumbline/render';
import { readSite, type Database, type WorkspaceSite } from '@plumbline/store';
import { mergeSchemasIn } from './merge-schemas';
import { readLive } from './read-live';
import type { Target } from './context';

export interface PlannerServices {
  db: Database;
  connections: Connections;
  handTools: string[];
}

export class Visit {
  private readonly held: BorrowedConnection[] = [];
  private readonly targets = new Map<string, Promise<Target>>();

  constructor(private readonly context: PlannerServices) {}

  async site(id: string): Promise<WorkspaceSite> {
    const site = await readSite(this.context.db, id);
    if (!site) throw new Problem('NotFound', 'the workspace was deleted');
    return site;
  }

  enter(site: WorkspaceSite): Promise<Target> {
    if (!this.targets.has(site.id)) this.targets.set(site.id, this.connect(site));
    return this.targets.get(site.id)!;
  }

  async enterById(id: string): Promise<Target> {
    return this.targets.get(id) ?? this.enter(await this.site(id));
  }

  end(): void {
    for (const held of this.held.splice(0)) held.giveBack();
  }

  private async connect(site: WorkspaceSite): Promise<Target> {
    const held = this.context.connections.borrow(site);
    this.held.push(held);
    await held.connection.probe(site.identity ?? undefined);
    return { id: site.id, name: site.name, connection: held.connection };
  }
}

/** Runs `work`, and turns a workspace's failure into a problem for the caller. */
export async function visiting<T>(context: PlannerServices, work: (visit: Visit) => Promise<T>): Promise<T> {
  const visit = new Visit(context);
  try {
    return await work(visit);
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    throw new Problem('Unavailable', `the workspace cannot be read: ${storableText(error.message, 500)}`);
  } finally {
    visit.end();
  }
}

export function readChild(
  context: PlannerServices,
  workspaceId: string,
  ref: ObjectRef,
): Promise<KubeObject | undefined> {
  return visiting(context, async (visit) => readLive((await visit.enterById(workspaceId)).connection, ref));
}

/** Undefined also where the workspace does not answer: known shapes and a spec's `keys` still tell most lists. */
export function readMergeSchema(
  context: PlannerServices,
  workspaceId: string,
  { apiVersion, kind }: ObjectRef,
): Promise<MergeSchema | undefined> {
  return visiting(context, async (visit) => {
    try {
      const site = await visit.site(workspaceId);
      return (await mergeSchemasIn(site.tenantId, await visit.enter(site), apiVersion)).get(`${apiVersion}/${kind}`);
    } catch (error) {
      if (error instanceof KubeError) return undefined;
      throw error;
    }
  });
}
