import { fields, invalid, isObject, printPath, type Json, type JsonObject } from '@plumbline/model';

export function isSecret({ apiVersion, kind }: JsonObject): boolean {
  return apiVersion === 'v1' && kind === 'Secret';
}

export function toBase64(text: string): string {
  return Buffer.from(text).toString('base64');
}

/** The API server would refuse anything but text too, but it would quote the value. */
function textEntries(name: string, values: Json | undefined): [string, string][] {
  if (values === undefined) return [];
  if (!isObject(values)) throw invalid(`.${name}`, 'must be a map of keys to text');
  return Object.entries(values).map(([key, value]) => {
    if (typeof value === 'string') return [key, value];
    throw invalid(printPath(fields(name, key)), 'must be text; quote it if it looks like a number or a boolean');
  });
}

/** Nobody owns the keys that the server copies from `stringData`, so one that was dropped would stay for ever. */
export function withoutStringData({ stringData, ...secret }: JsonObject): JsonObject {
  const data = textEntries('data', secret.data);
  if (stringData === undefined) return secret;
  const encoded = textEntries('stringData', stringData).map(([key, text]) => [key, toBase64(text)] as const);
  return { ...secret, data: Object.fromEntries([...data, ...encoded]) };
}
