// What the real program and the stand-in have in common.
import { randomBytes } from 'node:crypto';

export const WORKSPACES = '/apis/tenancy.kcp.io/v1alpha1/workspaces';
export const LOGICAL_CLUSTER = '/apis/core.kcp.io/v1alpha1/logicalclusters/cluster';
export const API_SCHEMAS = '/apis/apis.kcp.io/v1alpha1/apiresourceschemas';
export const API_EXPORTS = '/apis/apis.kcp.io/v1alpha2/apiexports';
export const API_BINDINGS = '/apis/apis.kcp.io/v1alpha2/apibindings';
export const ENDPOINT_SLICES = '/apis/apis.kcp.io/v1alpha1/apiexportendpointslices';

/** Neither is in `system:masters`, which would hide every fault of authorization. */
export const USERS = {
  /** May do everything in every workspace. */
  admin: { name: 'test-admin', group: 'system:kcp:admin' },
  /** May do nothing until it is granted. */
  limited: { name: 'test-limited', group: 'testers' },
};

export type User = keyof typeof USERS;
export type Tokens = Record<User, string>;

export interface Installation {
  /** Without `/clusters/...`. */
  server: string;
  certificateAuthority: string;
  tokens: Tokens;
}

export function newTokens(): Tokens {
  return { admin: randomBytes(16).toString('hex'), limited: randomBytes(16).toString('hex') };
}

export function userOf(authorization: string | undefined, tokens: Tokens): User | undefined {
  return (Object.keys(tokens) as User[]).find((user) => authorization === `Bearer ${tokens[user]}`);
}

/** The text for `--token-auth-file`. */
export function tokenFile(tokens: Tokens): string {
  const lines = Object.entries(USERS).map(
    ([user, { name, group }]) => `${tokens[user as User]},${name},${name},${group}\n`,
  );
  return lines.join('');
}
