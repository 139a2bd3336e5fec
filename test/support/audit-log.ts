import { closeSync, fstatSync, openSync, readSync } from 'node:fs';

export interface AuditedRequest {
  /** get, list, watch, create, update, patch or delete. */
  verb: string;
  uri: string;
  code: number;
  /** Epoch milliseconds. */
  receivedAt: number;
  resource?: string;
  namespace?: string;
  name?: string;
}

/** The whole lines of a file from the byte `start` on. */
function linesFrom(path: string, start: number): Buffer {
  const file = openSync(path, 'r');
  try {
    const buffer = Buffer.allocUnsafe(fstatSync(file).size - start);
    const bytes = buffer.subarray(0, readSync(file, buffer, 0, buffer.length, start));
    return bytes.subarray(0, bytes.lastIndexOf('\n') + 1);
  } finally {
    closeSync(file);
  }
}

/**
 * Returns a function that lists a user's requests so far, from the byte `offset` of an API server's audit log. The shared
 * cluster's log grows through the whole run, and tests poll it, so each call reads only what is new.
 */
export function followRequests(path: string, user: string, offset = 0): () => AuditedRequest[] {
  // By ID, since a watch is logged when it starts and again when it ends.
  const requests = new Map<string, AuditedRequest>();
  return () => {
    const added = linesFrom(path, offset);
    offset += added.length;
    const lines = added.toString().split('\n');
    for (const line of lines.filter((one) => one.includes(`"username":"${user}"`))) {
      const event = JSON.parse(line);
      requests.set(event.auditID, {
        verb: event.verb,
        uri: event.requestURI,
        code: event.responseStatus?.code,
        receivedAt: Date.parse(event.requestReceivedTimestamp),
        resource: event.objectRef?.resource,
        namespace: event.objectRef?.namespace,
        name: event.objectRef?.name,
      });
    }
    return [...requests.values()];
  };
}
