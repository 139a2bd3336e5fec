import { fromJsonLines, Problem, toJsonLines } from '@plumbline/model';
import type { JsonObject, KubeObject, Override, Spec } from '@plumbline/model';
import pLimit from 'p-limit';
import { Turns } from '../turns';
import { tooLarge, type BodySource, type RawBody } from './raw-body';
import { runTask, type SpecLimits, type Task, type TaskResult } from './tasks';

/** What takes a few milliseconds at most. */
const SMALL_BYTES = 16 * 1024;
/** Several times what the largest CRDs hold, and about what the largest body of usual manifests does. */
const VIEWERS_VALUES = { each: 100_000, total: 1_500_000 };

export interface BodyLimits extends SpecLimits {
  maxBodyBytes: number;
}

/** A spec or a patch of one, with its manifests apart and already checked. A body of objects has no `fields`. */
export interface SpecBody {
  fields?: JsonObject;
  manifests?: KubeObject[];
}

/** A small text can still be much work if it has aliases. */
function isQuick(body: RawBody, size: number): boolean {
  if (size > SMALL_BYTES) return false;
  const bytes = body.format === 'value' ? Buffer.from(JSON.stringify(body.value)) : body.bytes;
  return bytes.length <= SMALL_BYTES && !bytes.includes('&'.charCodeAt(0));
}

const partsOf = ({ manifests = [], ...rest }: Spec): unknown[] => [rest, ...manifests];

export class BodyParser {
  /** A tenant holds one worker at a time, so its bodies hold up only each other. */
  private readonly workerTurns = new Turns(1);

  constructor(
    readonly limits: BodyLimits,
    private readonly runInWorker: (task: Task) => Promise<TaskResult>,
  ) {}

  /** Viewers have lines of their own, and share one worker, so their plans never hold every worker against a deploy. */
  forViewers(): BodyParser {
    const limit = pLimit(1);
    return new BodyParser({ ...this.limits, maxValues: VIEWERS_VALUES }, (task) => limit(this.runInWorker, task));
  }

  async document(source: BodySource, tenantId: string): Promise<unknown> {
    return (await this.parse('document', source, tenantId))[0];
  }

  async spec(source: BodySource, tenantId: string): Promise<SpecBody> {
    const lines = await this.parse('spec', source, tenantId);
    const [fields, ...manifests] = lines as [JsonObject | null, ...KubeObject[]];
    return { fields: fields ?? undefined, manifests: manifests.length > 0 ? manifests : undefined };
  }

  /** Refuses what is wrong with the overrides, as far as that can be known without the workspace. */
  async checkOverrides(spec: Spec, tenantId: string): Promise<void> {
    await this.runOn('overrides', partsOf(spec), tenantId);
  }

  /** The overrides without the accepted paths that changed between two specs. */
  async withoutLapsed(overrides: Override[], before: Spec, after: Spec, tenantId: string): Promise<Override[]> {
    const first = partsOf(before);
    const head = { overrides, split: first.length };
    return (await this.runOn('lapses', [head, ...first, ...partsOf(after)], tenantId)) as Override[];
  }

  private async runOn(type: 'overrides' | 'lapses', values: unknown[], tenantId: string): Promise<unknown[]> {
    const lines = Buffer.concat(await toJsonLines(values));
    return this.run({ type, lines }, lines.length <= SMALL_BYTES, tenantId);
  }

  private async parse(type: 'document' | 'spec', source: BodySource, tenantId: string): Promise<unknown[]> {
    const { maxBodyBytes } = this.limits;
    if (source.size > maxBodyBytes) throw tooLarge(maxBodyBytes);
    const body = await source.read();
    return this.run({ type, body, limits: this.limits }, isQuick(body, source.size), tenantId);
  }

  private async run(task: Task, quick: boolean, tenantId: string): Promise<unknown[]> {
    const result = quick ? runTask(task) : await this.workerTurns.take(tenantId, () => this.runInWorker(task));
    if ('problem' in result) throw new Problem(result.problem.code, result.problem.detail, result.problem.errors);
    return fromJsonLines(result.lines);
  }
}
