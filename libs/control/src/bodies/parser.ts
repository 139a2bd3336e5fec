import { fromJsonLines, Problem, toJsonLines, type JsonObject, type KubeObject, type Spec } from '@plumbline/model';
import type { InputLimits } from '@plumbline/render';
import { Turns } from '../turns';
import { tooLarge, type BodySource, type RawBody } from './body';
import { MAX_VALUE_BYTES, runTask, type Task, type TaskResult } from './tasks';

/** What takes a few milliseconds at most. */
const SMALL_BYTES = 16 * 1024;
const LARGE_BYTES = 1024 * 1024;

export interface BodyLimits extends InputLimits {
  maxBodyBytes: number;
}

/** A spec or a patch of one, with its manifests apart and already checked. A body of objects has no `fields`. */
export interface SpecBody {
  fields?: JsonObject;
  manifests?: KubeObject[];
}

/** A small text can still be much work if it has aliases. */
function isQuick(body: RawBody): boolean {
  if (body.format === 'value') return false;
  return body.bytes.length <= SMALL_BYTES && !body.bytes.includes('&'.charCodeAt(0));
}

export class BodyParser {
  /** A tenant holds one worker and few large bodies at a time, so its uploads hold up only each other. */
  private readonly workerTurns = new Turns(1);
  private readonly largeTurns = new Turns(2);

  constructor(
    readonly limits: BodyLimits,
    private readonly runInWorker: (task: Task) => Promise<TaskResult>,
  ) {}

  async document(source: BodySource, tenantId: string): Promise<unknown> {
    const maxBytes = Math.min(MAX_VALUE_BYTES, this.limits.maxBodyBytes);
    return (await this.parse('document', source, maxBytes, tenantId))[0];
  }

  async spec(source: BodySource, tenantId: string): Promise<SpecBody> {
    const lines = await this.parse('spec', source, this.limits.maxBodyBytes, tenantId);
    const [fields, ...manifests] = lines as [JsonObject | null, ...KubeObject[]];
    return { fields: fields ?? undefined, manifests: manifests.length > 0 ? manifests : undefined };
  }

  /** Refuses what is wrong with the overrides, as far as that can be known without the workspace. */
  async checkOverrides({ manifests = [], ...rest }: Spec, tenantId: string): Promise<void> {
    const lines = Buffer.concat(await toJsonLines([rest, ...manifests]));
    await this.run({ type: 'overrides', lines }, lines.length <= SMALL_BYTES, tenantId);
  }

  private parse(type: 'document' | 'spec', source: BodySource, maxBytes: number, tenantId: string): Promise<unknown[]> {
    if ((source.size ?? 0) > maxBytes) throw tooLarge(maxBytes);
    const readAndRun = async (): Promise<unknown[]> => {
      const body = await source.read(maxBytes);
      return this.run({ type, body, limits: this.limits }, isQuick(body), tenantId);
    };
    return (source.size ?? Infinity) > LARGE_BYTES ? this.largeTurns.take(tenantId, readAndRun) : readAndRun();
  }

  private async run(task: Task, quick: boolean, tenantId: string): Promise<unknown[]> {
    const result = quick ? runTask(task) : await this.workerTurns.take(tenantId, () => this.runInWorker(task));
    if ('problem' in result) throw new Problem(result.problem.code, result.problem.detail, result.problem.errors);
    return fromJsonLines(result.lines);
  }
}
