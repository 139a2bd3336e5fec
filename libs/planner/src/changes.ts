import { changeOf, differencesOf, type Finding, type Policy } from '@plumbline/drift';
import { redactChange, secretPathsOf, type Change, type KubeObject } from '@plumbline/model';
import { withoutMarks } from './marks';
import type { Origin } from './scope';

/** Findings as they may leave the service. */
export function publicChanges(
  findings: readonly Finding[],
  kind: string,
  ...origins: (Origin | undefined)[]
): Change[] {
  const secrets = secretPathsOf(
    { kind },
    origins.flatMap((origin) => origin?.secretPaths ?? []),
  );
  return findings.map((finding) => redactChange(changeOf(finding), secrets));
}

const FROM_THE_APPLY = { added: 'removed', removed: 'added', changed: 'changed' } as const;

/** What an apply does to `live`. As for drift, `expected` is what we want and `found` what stood there. */
export function changesOfApply(
  live: KubeObject,
  applied: KubeObject,
  policy: Policy,
  ...origins: (Origin | undefined)[]
): Change[] {
  // With the maps present on both sides, each label and annotation is a change of its own.
  const comparable = (object: KubeObject): KubeObject => {
    const { metadata, ...rest } = withoutMarks(object);
    return { ...rest, metadata: { labels: {}, annotations: {}, ...metadata } };
  };
  const changes = publicChanges(differencesOf(comparable(applied), comparable(live), policy), live.kind, ...origins);
  return changes.map((change) => ({ ...change, change: FROM_THE_APPLY[change.change] }));
}
