/** Whether a body that the service has taken is a composition's whole spec, and not Kubernetes objects. */
export async function isWholeSpec(bytes: Uint8Array): Promise<boolean> {
  const { getBOMEncoding, TextDecoder } = await import('@exodus/bytes/encoding.js');
  const { loadAll } = await import('js-yaml');
  try {
    const [first] = loadAll(new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8').decode(bytes)).filter(Boolean);
    return typeof first === 'object' && first !== null && !Array.isArray(first) && !('kind' in first);
  } catch {
    return false; // The service reads some YAML that this parser refuses. --mode says the same without parsing.
  }
}
