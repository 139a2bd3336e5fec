// Where a browser goes after a sign-in.
const DEFAULT_RETURN = '/';

/** A browser reads `//host` and `/\host` as another site, and also what becomes one of those once it is tidied. */
export function ownPath(given: string | undefined): string {
  const base = 'http://own.invalid';
  const url = given?.startsWith('/') && URL.canParse(given, base) ? new URL(given, base) : undefined;
  const path = url?.origin === base ? url.pathname + url.search + url.hash : '//';
  // It must fit into a cookie.
  return path.startsWith('//') || path.length > 1000 ? DEFAULT_RETURN : path;
}
