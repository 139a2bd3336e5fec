// What a chart may ask about the server that it is rendered for.
import pLimit from 'p-limit';
import { z } from 'zod';
import { isCustomKind } from '@plumbline/model';
import type { Connection } from './connection';
import { apiPathOf } from './discovery';
import { failedWith } from './kube-error';
import { parseReply } from './replies';

/** Below a workspace's concurrency, so that reverts still have room. */
const CONCURRENCY = 4;
const MAX_GROUP_VERSIONS = 2000;

export interface Capabilities {
  kubeVersion: string;
  /** Each `group/version` that is served, and each `group/version/Kind`. */
  apiVersions: string[];
}

// A client passes these texts to a program, so none may hold more than a name does.
const segment = z.string().regex(/^[a-z0-9][a-z0-9.-]{0,252}$/);
const KIND = /^[A-Za-z][\w-]{0,62}$/;
const versionSchema = z.object({ gitVersion: z.string().regex(/^v?\d[\w.+-]{0,200}$/) });
const groupsSchema = z
  .object({ groups: z.array(z.object({ name: segment, versions: z.array(z.object({ version: segment })) })) })
  .transform(({ groups }) =>
    groups.flatMap(({ name, versions }) => versions.map(({ version }) => `${name}/${version}`)),
  )
  .refine((all) => all.length <= MAX_GROUP_VERSIONS);
const resourcesSchema = z.object({
  resources: z
    .array(z.object({ kind: z.string() }))
    .max(1000)
    .nullish(),
});

async function kindsOf(connection: Connection, apiVersion: string): Promise<string[]> {
  try {
    const { resources } = parseReply(
      resourcesSchema,
      await connection.send({ verb: 'get', path: apiPathOf(apiVersion) }),
    );
    return (resources ?? []).map(({ kind }) => kind).filter((kind) => KIND.test(kind));
  } catch (error) {
    // An extension server that is down, as that of metrics often is, must not stop every chart. Helm goes on too.
    const isExtensionDown = failedWith(error, 'ServerError') && isCustomKind({ apiVersion });
    if (isExtensionDown || failedWith(error, 'KindNotFound')) return [];
    throw error;
  }
}

export async function capabilitiesOf(connection: Connection): Promise<Capabilities> {
  const { gitVersion } = parseReply(versionSchema, await connection.send({ verb: 'get', path: '/version' }));
  const served = ['v1', ...parseReply(groupsSchema, await connection.send({ verb: 'get', path: '/apis' }))];
  const kinds = await pLimit(CONCURRENCY).map(served, async (apiVersion) =>
    (await kindsOf(connection, apiVersion)).map((kind) => `${apiVersion}/${kind}`),
  );
  return { kubeVersion: gitVersion, apiVersions: [...new Set([...served, ...kinds.flat()])].sort() };
}
