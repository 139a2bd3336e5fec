// A composition as the recipient of `apply` and `plan`.
import type { Command } from 'commander';
import type { JsonObject, Plan, Spec } from '@plumbline/model';
import type { Composition } from '../api/replies';
import type { Capabilities } from '../charts/helm';
import type { Render } from '../charts/kept-paths';
import type { Session } from '../session';
import { submit, UNSET, withSubmissionOptions } from './submission';
import type { Recipient, SubmissionCall, SubmissionOptions, Submitted } from './submission';

export interface CompositionOptions extends SubmissionOptions {
  createNamespace?: boolean;
  keepAccepted?: boolean;
}

export function withCompositionOptions(command: Command): Command {
  return withSubmissionOptions(command, 'composition')
    .option('--create-namespace', 'make the namespace a child, unless it exists')
    .option('--keep-accepted', 'keep the accepted edits, though -f gives a whole spec');
}

async function chartTargetOf(
  session: Session,
  name: string,
  options: SubmissionOptions,
  file: JsonObject = {},
): ReturnType<Recipient['chartTarget']> {
  const route = session.composition(name);
  const [stored, capabilities] = await Promise.all([
    session.api.find<Composition & { etag: string; spec: Spec }>(route),
    session.api.send<Capabilities>('GET', `${session.workspace()}/capabilities`),
  ]);
  // Only a plan can tell.
  const takesExisting = async ({ objects: manifests, namespace }: Render): Promise<boolean> => {
    if (!(options.adopt ?? file.adopt) && (options.mode ?? file.mode ?? stored?.mode) !== 'observe') return false;
    const { items } = await session.api.send<Plan>('POST', `${route}/plan`, {
      body: { manifests, namespace, adopt: true },
    });
    return items.some(({ action }) => action === 'adopt');
  };
  const namespace = String(options.namespace ?? file.namespace ?? stored?.spec.namespace ?? 'default');
  return {
    release: { ...capabilities, name, namespace },
    setOnce: stored?.spec.setOnce ?? [],
    wasApplied: stored?.status.appliedGeneration !== undefined,
    takesExisting,
    etag: stored?.etag,
  };
}

export function submitComposition<T>(
  session: Session,
  name: string,
  call: SubmissionCall,
  options: CompositionOptions,
): Promise<Submitted<T>> {
  const { createNamespace } = options;
  const keepAccepted = options.spec === undefined ? options.keepAccepted : true;
  return submit(session, { ...call, query: { ...call.query, createNamespace, keepAccepted } }, options, {
    compositionIn: (file) => file,
    chartTarget: (file) => chartTargetOf(session, name, options, file),
    requestOf: (fields, file) => ({
      body: file ? { ...UNSET, ...file, ...fields } : fields,
      query: { partial: true },
    }),
  });
}
