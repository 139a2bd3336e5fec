// The workspaces of a plan that answers without those that do not. Each costs one timeout at most.
import { KubeError } from '@plumbline/kube';
import { cached, maskUrls, storableText } from '@plumbline/model';
import type { RegisteredWorkspace } from '@plumbline/store';
import type { CallConnections } from './call-connections';
import type { Target } from './context';

export class Outages {
  private readonly targets = new Map<string, Promise<Target>>();
  private readonly causes = new Map<Target, string>();

  constructor(private readonly connections: CallConnections) {}

  /** Also for a workspace that does not answer. */
  targetOf(workspace: RegisteredWorkspace): Promise<Target> {
    return cached(this.targets, workspace.id, () => this.reach(workspace));
  }

  async targetById(id: string): Promise<Target> {
    return this.targets.get(id) ?? this.targetOf(await this.connections.workspace(id));
  }

  /** Throws for a workspace that does not answer, so that a render sends it nothing. */
  async answering(workspace: RegisteredWorkspace): Promise<Target> {
    const target = await this.targetOf(workspace);
    const outage = this.of(target);
    if (outage) throw new KubeError('Unreachable', outage);
    return target;
  }

  /** Why the target is not to be asked, if so. */
  of(target: Target): string | undefined {
    return this.causes.get(target);
  }

  note(target: Target, cause: string): void {
    this.causes.set(target, `workspace ${target.name} is unreachable: ${storableText(maskUrls(cause), 500)}`);
  }

  private async reach(workspace: RegisteredWorkspace): Promise<Target> {
    const target = { ...this.connections.unprobed(workspace), isGone: workspace.gone };
    if (target.isGone) return target;
    // Its composer probes it all the time, and writes nothing until it answers.
    const known = workspace.status.conditions.find(({ type, status }) => type === 'Reachable' && status === 'False');
    try {
      if (known) this.note(target, known.message);
      else await target.connection.probe(workspace.identity ?? undefined);
    } catch (error) {
      if (!(error instanceof KubeError)) throw error;
      this.note(target, error.message);
    }
    return target;
  }
}
