// The `Warning` headers in which an API server tells of deprecations and of policies that only warn.

/** As in RFC 7234. Kubernetes uses only the code 299, and a proxy may join several headers with commas. */
const WARNING = /(?:^|,)\s*299 \S+ "((?:[^"\\]|\\.)*)"/g;

export function warningsIn(header: string | undefined): string[] {
  if (!header) return [];
  // Node reads a header as Latin-1, and the server writes UTF-8.
  const text = Buffer.from(header, 'latin1').toString();
  return [...text.matchAll(WARNING)].map(([, quoted = '']) => quoted.replace(/\\(.)/g, '$1'));
}
