// Connections for one API call, which may run on a replica that has no composer for these workspaces.
import { KubeError, type Connections, type BorrowedConnection } from '@plumbline/kube';
import { Problem, storableText, type RootConsumer } from '@plumbline/model';
import { readRegistered, type Database, type RegisteredWorkspace } from '@plumbline/store';
import type { Target } from './context';

export interface PlannerServices {
  db: Database;
  connections: Connections;
  handTools: string[];
}

export class CallConnections {
  private readonly borrowed: BorrowedConnection[] = [];
  private readonly targets = new Map<string, Promise<Target>>();

  constructor(private readonly services: PlannerServices) {}

  async workspace(id: string): Promise<RegisteredWorkspace> {
    const workspace = await readRegistered(this.services.db, id);
    if (!workspace) throw new Problem('NotFound', 'the workspace was deleted');
    return workspace;
  }

  targetOf(workspace: RegisteredWorkspace): Promise<Target> {
    if (!this.targets.has(workspace.id)) this.targets.set(workspace.id, this.connect(workspace));
    return this.targets.get(workspace.id)!;
  }

  async targetById(id: string): Promise<Target> {
    return this.targets.get(id) ?? this.targetOf(await this.workspace(id));
  }

  /** Its connection sends nothing until a probe has succeeded. */
  unprobed(workspace: RegisteredWorkspace): Target {
    const borrowed = this.services.connections.borrow(workspace);
    this.borrowed.push(borrowed);
    return { id: workspace.id, name: workspace.name, connection: borrowed.connection };
  }

  /** A consumer of one of the provider's exports. */
  consumerOf(provider: Target, { endpoint, cluster }: RootConsumer): Target {
    const connection = provider.connection.toEndpoint(endpoint);
    this.borrowed.push({ connection, giveBack: () => connection.shut('the connection was closed') });
    return { id: provider.id, name: provider.name, connection: connection.toConsumer(cluster) };
  }

  giveBack(): void {
    for (const borrowed of this.borrowed.splice(0)) borrowed.giveBack();
  }

  private async connect(workspace: RegisteredWorkspace): Promise<Target> {
    const target = this.unprobed(workspace);
    await target.connection.probe(workspace.identity ?? undefined);
    return target;
  }
}

/** Runs `work`, and turns a workspace's failure into a problem for the caller. */
export async function withConnections<T>(
  services: PlannerServices,
  work: (connections: CallConnections) => Promise<T>,
): Promise<T> {
  const connections = new CallConnections(services);
  try {
    return await work(connections);
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    throw new Problem('Unavailable', `the workspace cannot be read: ${storableText(error.message, 500)}`);
  } finally {
    connections.giveBack();
  }
}
