import type { ReactNode } from 'react';
import { ONCE } from '../../api/cache';
import { api, bodyOf, C, rest, T } from '../../api/client';
import type { AllowRule, CompositionPath, DriftRecord } from '../../api/types';
import { Document } from '../../diff/changes';
import { DialogForm } from '../../ui/dialog';
import { Loaded } from '../../ui/loaded';

/** The same for equal rules, in whatever order their fields come. */
function keyOf({ target = {}, managers, paths, record }: AllowRule): string {
  return JSON.stringify([Object.entries(target).sort(), managers, paths, record]);
}

export function Allowing({ record, path }: { record: DriftRecord; path: CompositionPath }): ReactNode {
  const { id, compositionUid } = record;
  const query = api.useQuery('get', `${T}/drift/{id}/rule`, { params: { path: { tenant: path.tenant, id } } }, ONCE);
  const allow = async (): Promise<string> => {
    const { rule } = query.data!;
    const { uid, etag, spec } = await bodyOf(rest.GET(C, { params: { path } }));
    if (uid !== compositionUid) throw new Error('The composition of this edit is gone.');
    const rules = spec.drift?.allow ?? [];
    if (rules.some((one) => keyOf(one) === keyOf(rule))) return `${path.composition} has this rule already.`;
    const body = { drift: { allow: [...rules, rule] } };
    const { generation } = await bodyOf(rest.PATCH(C, { params: { path, header: { 'If-Match': etag } }, body }));
    return `The rule is added, in revision ${generation} of ${path.composition}.`;
  };
  return (
    <DialogForm confirm="Add the rule" whyNot={query.data ? undefined : 'There is no rule yet.'} act={allow}>
      <Loaded query={query}>
        {({ rule }) => (
          <>
            <p>
              This rule is added to <code>drift.allow</code> of <strong>{path.composition}</strong>. Edits that match it
              are no longer reverted, whatever their value.
            </p>
            <Document value={rule} />
            <p className="muted">If a pipeline gives {path.composition} its whole spec, put the rule there too.</p>
          </>
        )}
      </Loaded>
    </DialogForm>
  );
}
