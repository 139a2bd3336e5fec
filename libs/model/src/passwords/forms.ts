// Finds the passwords that their form gives away, wherever in a text they stand. Each line stays one line.
import { MASK } from '../mask';
import { isHarmless, namesPassword } from './names';

/** Gets a password, and returns what stands in its place. */
export type Hide = (password: string) => string;

export const withMask: Hide = () => MASK;

/** JSON may escape the slashes. */
const AFTER_SCHEME = /(?<=:\\{0,3}\/\\{0,3}\/)/;
/** A password may hold `@` and `/` unescaped, but digits before a `/` are a port. */
const USER_AND_PASSWORD = /^([^\s:/"]*:)(?!\d+\\*[/,])([^\s"]+)(?=@)/;
const TOKEN_AS_USER = /^[\w-]{20,200}(?=@)/;

/** Each has two groups: what leads up to a password, and the password. */
const LOGINS = [
  // A database's name has no `@`, so in its URL the digits before a `/` may start a password.
  /(\b(?:postgres(?:ql)?|mysql|mariadb|mongodb|rediss?|amqps?):\/\/[^\s:/"]{0,200}:)(\d{1,200}[/,][^\s"?;:]{0,200})(?=@)/g,
  // Go's MySQL driver takes `user:password@tcp(host)`.
  /(\w:)([^\s:]{1,200})(?=@(?:tcp|unix)\()/g,
  // Oracle takes `user/password@db`. An image looks the same, so the context or a port must tell them apart.
  /(\b(?:oracle:\w{1,9}:|(?:sqlplus|expdp|impdp) (?:-\w )?)\w{1,128}\/)([^\s@]{1,200})(?=@)/g,
  /((?<![^\s="'])\w{1,128}\/)([^\s@/]{1,200})(?=@(?:\/\/|[\w.-]{1,253}:\d{1,5}[/:]))/g,
];
const SQL_PASSWORD = /(\bidentified (?:with \w{1,64} )?by\s{1,20})('(?:[^'\n]|'')*'|"[^"\n]*"|[^\s;]+)/gi;
/** Two numbers are a user and a group. */
const CURL_USER = /((?<!\S)(?:-u|--user|--proxy-user)[ =]?["']?[^\s:]{0,200}:)(?!\d+\s)([^\s"']+)/g;
/** Programs that take a password after a one-letter flag. MySQL's takes no space, since a word after it is a database. */
export const SHORT_FLAGS = [
  { program: String.raw`(?:mysql|mariadb)[\w-]{0,10}`, flag: '-p', takesSpace: false },
  { program: String.raw`(?:sshpass|mongo\w{0,7}|docker login|podman login)`, flag: '-p', takesSpace: true },
  { program: '(?:redis|valkey)-cli', flag: '-a', takesSpace: true },
];
const AFTER_SHORT_FLAG = SHORT_FLAGS.map(({ program, flag, takesSpace }) => {
  const lead = String.raw`\b${program} (?:[^\n|;&]{0,150}? )?${flag}${takesSpace ? ' ?' : ''}`;
  return new RegExp(String.raw`(${lead})('[^'\n]{0,200}'|"[^"\n]{0,200}"|[^\s"']+)`, 'g');
});
/** Whoever has one of these URLs may post to its channel. */
const CHAT_WEBHOOK = /(\b(?:hooks\.slack\.com|discord\.com\/api\/webhooks|webhook\.office\.com)\/)([^\s"']+)/g;
/** In YAML or JSON. The third group is the name. */
const VALUE_BEFORE_NAME =
  /(\bvalue"?: {0,9}["']?)([^\s"'][^\n]{0,200}?)(?=["']?(?:,\s{0,100}|\r?\n {1,100})"?name"?: {0,9}["']?([\w.-]{1,200}))/g;
const XML_ELEMENT = /(<(?:[\w.-]+:)?([\w.-]+)(?:\s[^<>]*)?(?<!\/)>)(\s*<!\[CDATA\[[^<]*|[^<]*)(?=<\/)/g;

const PEM_BEGIN = /-----BEGIN [A-Z\d ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----/;
const PEM_END = '-----END ';

function maskAfterLead(text: string, form: RegExp, hide: Hide): string {
  return text.replace(form, (whole, lead: string, word: string) => {
    const [quote = ''] = /^["'](?=.*["']$)/.exec(word) ?? [];
    const password = word.slice(quote.length, word.length - quote.length);
    return isHarmless(password) ? whole : lead + quote + hide(password) + quote;
  });
}

export function maskUrls(text: string, hide: Hide = withMask): string {
  if (!text.includes('@')) return text;
  const maskUser = (rest: string): string =>
    rest.replace(TOKEN_AS_USER, hide).replace(USER_AND_PASSWORD, (_, user: string, word: string) => user + hide(word));
  const [start = '', ...rests] = text.split(AFTER_SCHEME);
  return LOGINS.reduce((masked, form) => maskAfterLead(masked, form, hide), start + rests.map(maskUser).join(''));
}

/** Hides each line of a text, and keeps the space around it. */
export function hideLines(text: string, hide: Hide): string {
  return text.replace(/\S(?:[^\n]*\S)?/g, hide);
}

function maskPrivateKeys(text: string, hide: Hide): string {
  let masked = '';
  let rest = text;
  for (let begin = PEM_BEGIN.exec(rest); begin; begin = PEM_BEGIN.exec(rest)) {
    const start = begin.index + begin[0].length;
    const found = rest.indexOf(PEM_END, start);
    const end = found < 0 ? rest.length : found;
    masked += rest.slice(0, start) + hideLines(rest.slice(start, end), hide);
    rest = rest.slice(end);
  }
  return masked + rest;
}

function maskElements(text: string, hide: Hide): string {
  return text.replace(XML_ELEMENT, (whole, tag: string, name: string, content: string) =>
    namesPassword(name) && !isHarmless(content.trim()) ? tag + hideLines(content, hide) : whole,
  );
}

function maskValuesBeforeNames(text: string, hide: Hide): string {
  return text.replace(VALUE_BEFORE_NAME, (whole, lead: string, value: string, name: string) =>
    namesPassword(name) && !isHarmless(value) ? lead + hide(value) : whole,
  );
}

export function maskForms(text: string, hide: Hide): string {
  let masked = maskValuesBeforeNames(maskUrls(maskPrivateKeys(text, hide), hide), hide);
  if (text.includes('</')) masked = maskElements(masked, hide);
  if (text.includes('curl')) masked = maskAfterLead(masked, CURL_USER, hide);
  return [SQL_PASSWORD, CHAT_WEBHOOK, ...AFTER_SHORT_FLAG].reduce(
    (rest, form) => maskAfterLead(rest, form, hide),
    masked,
  );
}
