// What a name says of its value. "Password" stands for passwords, secrets, tokens and private keys alike.

/** Each name that means a password has one of these in it, so most names and texts need no closer look. */
export const PASSWORD_HINT = /pass|pwd|secret|token|key|credential|authorization/i;

/** These are matched against a name's words, in lower case and with single spaces between. */
const PASSWORD = new RegExp(
  [
    String.raw`(password|passwd|passphrase|secret|token|credential)s?\b`,
    String.raw`\b(pwd|authorization)\b`,
    String.raw`(?<!\b(proxy|cgi|fastcgi|uwsgi|grpc) )\b(db|admin|root|user)?pass( \d+)?$`,
    String.raw`(private|priv|secret|api|access|signing|encryption|master) ?keys?\b`,
    String.raw`\b(tls|ssl|ssh|server|client) key\b`,
  ].join('|'),
);

const SETTING_ENDS = `name names namespace ref refs reference selector kind type mode optional audience audiences
  file files filename path paths dir directory url uri endpoint host port issuer provider class store arn
  version seconds ttl timeout expiration expiry lifetime duration period interval length size limit count
  policy enabled required method algorithm format header`;

const SETTING = new RegExp(
  [
    String.raw`\b(${SETTING_ENDS.split(/\s+/).join('|')}|key id)$`,
    String.raw`^(key|items)$`,
    String.raw`^(automount|existing|enable|disable|use|max|min)\b`,
    String.raw`\bimage pull secrets?$`,
  ].join('|'),
);

function wordsOf(name: string): string {
  return name
    .replace(/(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[a-zA-Z])(?=\d)/g, ' ')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, ' ')
    .trim();
}

/** `DB_PASSWORD` holds one. `secretName` and `tokenExpirationSeconds` only refer to one, or set how it is used. */
export function namesPassword(name: string): boolean {
  if (!PASSWORD_HINT.test(name)) return false;
  const words = wordsOf(name);
  return PASSWORD.test(words) && !SETTING.test(words);
}

/** Whether the field `name` holds a password. Below one that does, as in `passwords: {ann: x}`, all but settings do. */
export function holdsPassword(name: string, isBelowPassword: boolean): boolean {
  return isBelowPassword ? !SETTING.test(wordsOf(name)) : namesPassword(name);
}

/** A switch, or the name of a variable that is filled in later, gives nothing away. */
export function isHarmless(value: string): boolean {
  return /^(|true|false|null|\$\(\w+\)|\$\{\w+\})$/.test(value);
}
