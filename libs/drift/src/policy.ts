// The rules that hold for one child.
import {
  covers,
  fieldOf,
  matchesGlob,
  matchesTarget,
  parsePath,
  reachesInto,
  refOf,
  type DriftPolicy,
  type FieldPath,
  type Json,
  type KubeObject,
} from '@plumbline/model';
import { BUILT_IN_RULES, type BuiltInRule, type Circumstances } from './built-in-rules';
import type { ListKeying } from './compare';
import type { Ownership } from './ownership';

interface Rule extends Omit<BuiltInRule, 'paths'> {
  paths?: FieldPath[];
}

const parseRule = (rule: BuiltInRule): Rule => ({ ...rule, paths: rule.paths?.map(parsePath) });
const BUILT_IN = BUILT_IN_RULES.map(parseRule);

/** Keys for a list that managedFields does not key. */
export type KeysOfList = (object: KubeObject, path: FieldPath) => string[] | undefined;

/** The rules of a whole composition, parsed once. */
export class Rules {
  readonly all: Rule[];

  constructor(
    readonly drift: DriftPolicy | undefined,
    readonly handTools: string[],
    readonly keysOfList: KeysOfList,
  ) {
    this.all = [...BUILT_IN, ...(drift?.allow ?? []).map(parseRule)];
  }

  /** `id` is the child's id in its blueprint. */
  policyFor(declared: KubeObject, id?: string): Policy {
    return new Policy(this, declared, id);
  }
}

function isFilled(value: Json | undefined): boolean {
  return typeof value === 'object' && value !== null && Object.keys(value).length > 0;
}

export class Policy {
  private readonly rules: Rule[];

  constructor(
    private readonly source: Rules,
    readonly declared: KubeObject,
    id?: string,
  ) {
    const ref = { ...refOf(declared), id };
    this.rules = source.all.filter(({ target }) => !target || matchesTarget(target, ref));
  }

  isHandTool(manager: string | undefined): boolean {
    return manager !== undefined && this.source.handTools.some((glob) => matchesGlob(glob, manager));
  }

  allows(path: FieldPath, change: Circumstances['change'], manager: string | undefined): boolean {
    const byController = manager !== undefined && !this.isHandTool(manager);
    return this.rules.some(
      (rule) =>
        (!rule.managers || (manager !== undefined && rule.managers.some((glob) => matchesGlob(glob, manager)))) &&
        (!rule.paths || rule.paths.some((pattern) => covers(pattern, path))) &&
        (!rule.when || rule.when({ path, change, declared: this.declared, byController })),
    );
  }

  /** Only a rule for the whole object does, and only if it names no manager, since a deletion has none. */
  get allowsDeletion(): boolean {
    return this.allows([], 'removed', undefined);
  }

  /** Whether a rule names something below `path`, so that only part of it may be allowed. */
  looksInto(path: FieldPath): boolean {
    return this.patternsInto(path).length > 0;
  }

  /** Under `spec`, or under another top-level field that the manifest fills. */
  isInContent([top]: FieldPath): boolean {
    if (top?.type !== 'field' || top.name === 'metadata') return false;
    return top.name === 'spec' || isFilled(fieldOf(this.declared, top.name));
  }

  /** Whether it is drift that `manager` set a path which the manifest does not. */
  mindsAddition(path: FieldPath, manager: string | undefined): boolean {
    return this.isHandTool(manager) || (this.isInContent(path) && this.source.drift?.additions !== 'keep');
  }

  keyingOf(object: KubeObject, ownership: Ownership): ListKeying {
    return (path, items) =>
      ownership.listKeysAt(path) ?? this.source.keysOfList(object, path) ?? this.keyingByRules(path, items);
  }

  private patternsInto(path: FieldPath): FieldPath[] {
    return this.rules.flatMap(({ paths = [] }) => paths.filter((pattern) => reachesInto(pattern, path)));
  }

  /** A rule that reaches into an unkeyed list needs its items told apart: by the keys it names, by name, or by position. */
  private keyingByRules(path: FieldPath, items: Json[]): string[] | 'set' | 'position' | undefined {
    const steps = this.patternsInto(path).map((pattern) => pattern[path.length]!);
    const keyed = steps.find((step) => step.type === 'item');
    if (keyed) return Object.keys(keyed.keys);
    if (!steps.length) return undefined;
    if (steps.some(({ type }) => type === 'member')) return 'set';
    const named =
      steps.every(({ type }) => type === 'any') && items.every((item) => typeof fieldOf(item, 'name') === 'string');
    return named ? ['name'] : 'position';
  }
}
