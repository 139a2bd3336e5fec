// What a name says of its value. "Password" stands for passwords, secrets, tokens and private keys alike.

/** Each name that means a password has one of these in it, so most names and texts need no closer look. */
export const PASSWORD_HINT = /pass|pw|secret|token|key|credential|auth/i;

/** These are matched against a name's words, in lower case and with single spaces between. */
const PASSWORD = new RegExp(
  [
    String.raw`(password|passwd|passphrase|secret|token|credential)s?\b`,
    String.raw`(?<!\b(by|com|sur|over|multi|low|high) ?)pass\b(?! (through|thru))`,
    String.raw`\b(bind|root|admin|db)?pwd?\b`,
    String.raw`(private|priv|secret|api|access|account|shared|signing|encryption|master) ?keys?\b`,
    String.raw`\b(tls|ssl|ssh|server|client) key\b`,
  ].join('|'),
);

/** As a text it is a credential, and as a map it is a section of settings. */
const AUTHORIZATION = /\b(authorization( header| value)?|(master)?auth)$/;

const SETTING_ENDS = `name names namespace ref refs reference selector kind type mode optional audience audiences
  file files filename path paths dir directory url uri endpoint host port issuer provider class store arn
  version seconds ttl timeout expiration expiry lifetime duration period interval length size limit count
  policy enabled required method algorithm format header chars characters rate minutes hours days`;

const SETTING = new RegExp(
  [
    String.raw`\b(${SETTING_ENDS.split(/\s+/).join('|')}|key id)$`,
    String.raw`^(key|items)$`,
    String.raw`^(automount|enable|disable|use)\b`,
    String.raw`^existing\b.*\bsecret( \w+ key| key)?$`,
    String.raw`\b(image pull secrets?|secrets (backend|engine|driver)|password authentication)$`,
    String.raw`\b(max|min|num|input|output|total|new|prompt|completion|context) tokens\b`,
  ].join('|'),
);

/** A variable such as `STRIPE_KEY` is a password, unless it is public or is what data is looked up by. */
const KEY_VARIABLE = /^[A-Z\d_]+_KEY$/;
const OPEN_KEY =
  /\b(public|pub|publishable|primary|foreign|partition|sort|range|shard|row|cache|routing|object|lock|label|annotation|topology|taint|config|project) key$/;

/** Directives of nginx. In capitals, `PROXY_PASS` is a proxy's password. */
const FORWARDING = /^(proxy|fastcgi|uwsgi|scgi|grpc|memcached)_pass$/;
const CONFIG_FILE = /\.(ya?ml|json|toml|ini|conf|cfg|xml|properties|sh|py|js|lua|rego|sql|html)$/;
const FILE_OF_PASSWORDS = /(?<!external |sealed )(pass|password|passwd|secret|token|credential|key)s?$/;

function wordsOf(name: string): string {
  return name
    .replace(/(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[a-zA-Z])(?=\d)/g, ' ')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, ' ')
    .trim();
}

/**
 * How much of a value is a password. `scalars` spares the fields of a map, `values` spares those that are settings, as in
 * `secret: {defaultMode: 420}`, and `all` spares nothing.
 */
export type Secrecy = 'none' | 'scalars' | 'values' | 'all';

/** `DB_PASSWORD` holds one. `secretName` only refers to one, and `token-service.yaml` is a file that may have some in it. */
function secrecyOfName(name: string): Secrecy {
  if (!PASSWORD_HINT.test(name) || FORWARDING.test(name)) return 'none';
  if (CONFIG_FILE.test(name) && !FILE_OF_PASSWORDS.test(wordsOf(name.replace(CONFIG_FILE, '')))) return 'none';
  const words = wordsOf(name);
  const isKey = KEY_VARIABLE.test(name) && !OPEN_KEY.test(words);
  if (isKey || PASSWORD.test(words)) return SETTING.test(words) ? 'none' : 'values';
  return AUTHORIZATION.test(words) ? 'scalars' : 'none';
}

/** The secrecy of the field `name`, in a map of the secrecy `above`. */
export function secrecyOf(name: string, above: Secrecy = 'none'): Secrecy {
  if (above === 'all') return above;
  if (above === 'values') return SETTING.test(wordsOf(name)) ? 'none' : above;
  return above === 'scalars' && name === 'value' ? above : secrecyOfName(name);
}

export function namesPassword(name: string): boolean {
  return secrecyOf(name) !== 'none';
}

/** A switch, or the name of a variable that is filled in later, gives nothing away. */
export function isHarmless(value: string): boolean {
  return /^(|true|false|yes|no|on|off|none|null|\$\(\w+\)|\$\{\w+\})$/.test(value);
}
