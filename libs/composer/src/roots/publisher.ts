// Serves one generation of a publication: its CRD, its roots and its status.
import { KubeError } from '@plumbline/kube';
import {
  canonicalJson,
  groupOf,
  no,
  settleConditions,
  storableText,
  type KubeObject,
  type ConditionState,
} from '@plumbline/model';
import { readPublication, removePublication, writePublicationStatus } from '@plumbline/store';
import type { Publication, PublicationHeader } from '@plumbline/store';
import { Chore } from '../chore';
import type { Home } from '../workspace/home';
import { Mirror } from '../workspace/mirror';
import { installCrd, isOurs } from './crd';
import type { Publishing } from './publishing';
import { Roots } from './roots';

const CRDS = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };
/** For a moment after its CRD has changed, the server still reads objects by the old schema. */
const SCHEMA_LAG_MS = 1000;

const verdictOn = ({ reason, message, isOutage }: KubeError): ConditionState =>
  no(isOutage ? 'Unreachable' : reason, message);

export class Publisher {
  private readonly chore: Chore;
  private publishing?: Publishing;
  private crd?: Mirror;
  private roots?: Roots;
  /** The status as Postgres has it. */
  private stored = '';
  private settledAt = 0;
  private stopped = false;

  constructor(
    private readonly home: Home,
    public header: PublicationHeader,
  ) {
    const { site, settings } = home;
    this.chore = new Chore(() => this.serve(), settings.log, { tenant: site.tenant, workspace: site.name });
    this.chore.trigger();
  }

  /** A pause has ended, or the workspace has come or gone. */
  resume(): void {
    if (this.crd?.error) this.crd.watch.hurry();
    this.chore.trigger();
    this.roots?.resume();
  }

  /** The composition of a root has had a pass. */
  passed(kind: string, name: string): void {
    if (kind === this.publishing?.publication.rootType.kind) this.roots?.touch(name);
  }

  stop(): void {
    this.stopped = true;
    this.chore.stop();
    this.crd?.watch.stop();
    this.roots?.stop();
  }

  private async load(): Promise<Publishing | undefined> {
    const { home } = this;
    await home.targets.home.probed;
    const publication = await readPublication(home.settings.db, this.header.id);
    if (publication?.generation !== this.header.generation || this.stopped) return undefined;
    const { plural, apiVersion } = publication.rootType;
    this.stored = canonicalJson(publication.status);
    this.crd = new Mirror(home.targets.home, {
      selection: { ...CRDS, fieldSelector: `metadata.name=${plural}.${groupOf(apiVersion)}` },
      most: 1,
      keyOf: () => '',
      onChange: this.chore.trigger,
    });
    return { home, publication, isInstalled: false };
  }

  private async serve(): Promise<number | void> {
    const publishing = (this.publishing ??= await this.load());
    if (!publishing) return;
    const { publication } = publishing;
    const target = this.home.targets.home;
    const { objects, error } = this.crd!;
    const live = objects?.get('');
    if (publication.withdrawn) return objects && this.withdraw(publishing, live);
    if (target.isGone && objects) this.followRoots(publishing, live);
    const obstacle = target.outage ?? error;
    if (obstacle) return this.conclude(publication, verdictOn(obstacle));
    if (!objects || !target.isReachable) return;

    const before = publication.status.crd;
    const outcome = await installCrd(publishing, live).catch((caught: unknown) =>
      caught instanceof KubeError ? caught : Promise.reject(caught),
    );
    if (outcome instanceof KubeError && outcome.type === 'conflict') throw outcome;
    const installed = outcome instanceof KubeError ? verdictOn(outcome) : outcome;
    const hasApplied = publication.status.crd !== before;
    if (hasApplied && live) this.settledAt = performance.now() + SCHEMA_LAG_MS;
    const lagMs = this.settledAt - performance.now();
    if (lagMs <= 0 && installed.reason !== 'Progressing')
      this.followRoots(publishing, live, installed.status === 'True');
    await this.conclude(publication, installed);
    if (outcome instanceof KubeError) throw outcome;
    if (lagMs > 0) return lagMs;
  }

  /** Under a CRD that cannot be brought up to date, roots can still be deleted. */
  private followRoots(publishing: Publishing, crd: KubeObject | undefined, isInstalled = false): void {
    const isNews = isInstalled && !publishing.isInstalled;
    publishing.isInstalled = isInstalled;
    if (crd && !isOurs(publishing, crd)) {
      this.roots?.stop();
      this.roots = undefined;
    } else if (this.roots) {
      if (isNews) this.roots.resume();
    } else if (crd && !this.stopped) {
      this.roots = new Roots(publishing, this.chore.trigger);
    }
  }

  /** A root whose composition has only just ended may still bear the finalizer. The CRD stays. */
  private async withdraw(publishing: Publishing, crd: KubeObject | undefined): Promise<void> {
    this.followRoots(publishing, crd);
    if (crd && this.roots && !this.roots.areReleased) return;
    await removePublication(this.home.settings.db, this.home.lease, publishing.publication.id);
  }

  private readiness(installed: ConditionState): ConditionState | undefined {
    if (installed.status !== 'True') return installed;
    const [refusal] = this.roots?.refusals.values() ?? [];
    const { objects, error } = this.roots?.mirror ?? {};
    if (refusal) return verdictOn(refusal);
    if (objects) return { status: 'True', reason: 'Ready', message: 'its roots are served' };
    // A new kind is in discovery, and can be watched, only after a moment.
    if (error && !['KindNotFound', 'Throttled'].includes(error.reason)) return verdictOn(error);
    return error && no('Progressing', 'its kind cannot be watched yet');
  }

  private async conclude(publication: Publication, installed: ConditionState): Promise<void> {
    const { settings, site, lease } = this.home;
    const { generation, blueprint } = publication;
    const previous = publication.status.conditions;
    // A watch that is only starting, as after a restart, does not undo what was known.
    const known = previous.find(
      ({ type, observedGeneration }) => type === 'Ready' && observedGeneration === generation,
    );
    const ready = this.readiness(installed) ?? known ?? no('Progressing', 'its kind cannot be watched yet');
    const drafts = [
      { ...installed, type: 'Installed' as const },
      { ...ready, type: 'Ready' as const },
    ].map(({ type, status, reason, message }) => ({
      type,
      status,
      reason,
      message: storableText(message, 1000),
      observedGeneration: generation,
    }));
    const status = { ...publication.status, conditions: settleConditions(previous, drafts, new Date()) };
    if (canonicalJson(status) === this.stored) return;
    const history = drafts
      .filter(
        ({ type, reason }) => reason !== 'Progressing' && reason !== previous.find((one) => one.type === type)?.reason,
      )
      .map((draft) => ({
        type: 'condition.changed' as const,
        workspace: site.name,
        message: `publication ${blueprint}: ${draft.type} is ${draft.status} (${draft.reason}): ${draft.message}`,
      }));
    await writePublicationStatus(settings.db, lease, publication, status, history);
    publication.status = status;
    this.stored = canonicalJson(status);
  }
}
