// A digest as a Slack message. Users' text goes only into `plain_text`, in which Slack finds no mention and no link.
import { counted, digestOf, firstFew, storableText } from '@plumbline/model';
import type { Digest } from './digest';
import { textOf, titleOf } from './entry-text';
import { idOf, type Message, type Sender, type Told } from './message';

const MAX_SECTION_LENGTH = 3000;
const MAX_LISTED = 8;
const MAX_QUERY_LENGTH = 1000;

function section(text: string): object {
  return { type: 'section', text: { type: 'plain_text', text: storableText(text, MAX_SECTION_LENGTH), emoji: false } };
}

function link(url: string, label: string, after = ''): object {
  const text = `<${url.replaceAll('&', '&amp;')}|${label}>${after}`;
  return { type: 'context', elements: [{ type: 'mrkdwn', text, verbatim: true }] };
}

/** A message may come long after its entry. */
const timeOf = ({ time }: Told): string => `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;

function pathOf({ type, record, workspace, composition }: Told): string {
  if (record) return `/drift/${encodeURIComponent(record)}`;
  if (type === 'fleet.halted' && composition) return `/fleets/${encodeURIComponent(composition)}`;
  // What is gone has no page.
  if (!workspace || /^(workspace|composition)\.(deleted|forgotten|gone)$|^write\./.test(type)) return '/history';
  return `/w/${encodeURIComponent(workspace)}${composition ? `/c/${encodeURIComponent(composition)}` : ''}`;
}

function historyPathOf({ told, last, types }: Digest, filter: Sender['filter']): string {
  const since = new Date(told[0]!.time).toISOString();
  const times = new URLSearchParams({ since, until: new Date(Date.parse(last!.time) + 1).toISOString() });
  const narrowed = new URLSearchParams(times);
  for (const [name, values] of Object.entries({ ...filter, type: [...types] }))
    if (Array.isArray(values)) for (const value of values) narrowed.append(name, value);
  return `/history?${String(narrowed).length <= MAX_QUERY_LENGTH ? narrowed : times}`;
}

function listOf(counts: Map<string, number>): string {
  const largestFirst = [...counts].sort(([, one], [, other]) => other - one);
  return firstFew(largestFirst, MAX_LISTED, ([name, count]) => `${storableText(name, 200)} (${count})`);
}

/** `entries` are those that the digest tells, whole. */
export function slackMessageOf({ tenant, consoleUrl, filter }: Sender, digest: Digest, entries: Told[]): Message {
  const { count, byTitle, byPlace } = digest;
  const [first, last] = [digest.told[0]!, digest.last!];
  const home = `${consoleUrl}/t/${tenant}`;
  const summary = count === 1 ? titleOf(first) : `${count} entries: ${listOf(byTitle)}`;
  const blocks = entries.flatMap((entry) => [
    section(textOf(entry)),
    link(home + pathOf(entry), 'Open in Plumbline', ` · ${timeOf(entry)}`),
  ]);
  if (count > 1) blocks.unshift(section(summary + (byPlace.size ? `\nIn ${listOf(byPlace)}` : '')));
  const more = count - entries.length;
  if (more)
    blocks.push(
      link(home + historyPathOf(digest, filter), `${counted(more, 'more entry', 'more entries')} in the history`),
    );
  // Slack shows `text` in a notification, and makes a link of whatever looks like a host, such as a workspace's name.
  const body = JSON.stringify({ text: `Plumbline, ${tenant}: ${summary}`, blocks, unfurl_links: false });
  const id = idOf(count === 1 ? first : { hash: digestOf([first.hash, last.hash, count]) });
  return { id, contentType: 'application/json', body };
}
