// Keeps a workspace's own conditions, its history and the log in step with its probes and its discovery.
import { conditionEntryOf, settleConditions, storableText, type ConditionDraft } from '@plumbline/model';
import { readWorkspaceStatus, writeWorkspaceStatus } from '@plumbline/store';
import { logFailure, logSubjectOf } from '../failure-log';
import { Loop, RETRY } from '../loop';
import { StatusHash } from '../status-hash';
import type { Home } from './home';

/** The reasons that the condition shows as they are. Any other shows as `Unreachable`. */
const OWN_REASONS = ['IdentityChanged', 'Unauthorized', 'Forbidden', 'Gone'];

function draftOf({ targets: { home } }: Home): ConditionDraft {
  const { outage } = home;
  if (!outage) return { type: 'Reachable', status: 'True', reason: 'Reachable', message: 'the workspace answers' };
  const reason = OWN_REASONS.includes(outage.reason) ? outage.reason : 'Unreachable';
  return { type: 'Reachable', status: 'False', reason, message: storableText(outage.message, 500) };
}

export class WorkspaceConditions {
  private readonly loop: Loop;
  private readonly statusHash: StatusHash;
  /** The last run has left the stored conditions true. */
  private isCurrent = false;

  /** `statusHash` was seen before the workspace was read. `discovering` gives undefined until discovery has run. */
  constructor(
    private readonly home: Home,
    statusHash: string,
    private readonly discovering: () => ConditionDraft | undefined,
  ) {
    this.statusHash = new StatusHash(statusHash);
    this.loop = new Loop({
      work: async () => {
        this.isCurrent = false;
        await this.statusHash.ifChanged(() => this.readStatus());
        this.isCurrent = await this.report();
        return 'done';
      },
      retry: RETRY.atNextWake,
      logFailure: (error) =>
        logFailure(
          home.settings.log,
          logSubjectOf(home.workspace),
          "the workspace's conditions were not stored",
          error,
        ),
    });
  }

  wake(): void {
    this.loop.wake();
  }

  /** Each tick calls this for thousands of workspaces. Discovery announces nothing, so its condition is looked at each time. */
  follow(statusHash: string): void {
    this.statusHash.seen = statusHash;
    if (!this.isCurrent || this.statusHash.hasChanged || this.home.workspace.discover) this.loop.wake();
  }

  stop(): void {
    this.loop.stop();
  }

  private async readStatus(): Promise<void> {
    const { workspace, settings } = this.home;
    workspace.status = (await readWorkspaceStatus(settings.db, workspace.id)) ?? workspace.status;
  }

  /** Does nothing where the stored conditions already say the same. Returns whether they do afterwards. */
  private async report(): Promise<boolean> {
    const { workspace, settings, lease, targets } = this.home;
    if (targets.home.state === 'unknown' || !this.home.hasLease()) return false;
    const { conditions } = workspace.status;
    const [, storedDiscovery] = conditions;
    const discovery = workspace.discover && !workspace.gone ? (this.discovering() ?? storedDiscovery) : undefined;
    const drafts = discovery ? [draftOf(this.home), discovery] : [draftOf(this.home)];
    const isStored = (draft: ConditionDraft): boolean =>
      conditions.some(
        ({ type, status, reason }) => type === draft.type && status === draft.status && reason === draft.reason,
      );
    const news = drafts.filter((draft) => !isStored(draft));
    // The message of Discovering names the workspaces that were refused, so a change of it alone is stored too.
    const isDiscoveryStored = drafts.length === conditions.length && discovery?.message === storedDiscovery?.message;
    if (!news.length && isDiscoveryStored) return true;

    const status = { conditions: settleConditions(conditions, drafts, new Date()) };
    const history = news.map((draft) => ({ ...conditionEntryOf(draft), workspace: workspace.name }));
    const change = { from: workspace.status, to: status };
    if (!(await settings.outages.run(() => writeWorkspaceStatus(settings.db, lease, change, history)))) return false;
    workspace.status = status;
    for (const { condition, message } of history)
      settings.log[condition?.status === 'True' ? 'info' : 'warn'](logSubjectOf(workspace), message);
    return true;
  }
}
