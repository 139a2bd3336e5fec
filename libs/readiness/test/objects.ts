// Small objects, and their readiness as one line.
import { unreadinessOf } from '../src';

/** Each is written `Type=Status`, then optionally `:Reason`, and `@generation` for the one that it has seen. */
export function conditions(...texts: string[]): { conditions: object[] } {
  return {
    conditions: texts.map((text) => {
      const [, type, status, reason, seen] = /^(.+)=(\w+)(?::(\w+))?(?:@(\d))?$/.exec(text)!;
      return {
        type,
        status,
        reason,
        message: 'the password is sesame',
        ...(seen && { observedGeneration: Number(seen) }),
      };
    }),
  };
}

/** `type` is `Kind.group`. The object is at generation 2. */
export function readinessOf(type: string, status?: object, spec: object = {}, annotations?: object): string {
  const [kind, ...group] = type.split('.');
  const metadata = { name: 'a', generation: 2, annotations };
  const object = { apiVersion: `${group.join('.')}/v1`, kind, metadata, spec, status };
  const unready = unreadinessOf(JSON.parse(JSON.stringify(object)));
  return unready ? `${unready.failed ? 'failed: ' : ''}${unready.message}` : 'ready';
}
