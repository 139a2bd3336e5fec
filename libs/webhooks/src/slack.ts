// A digest as a Slack message. Users' text goes only into `plain_text`, in which Slack finds no mention and no link.
import { counted, digestOf, firstFew, storableText } from '@plumbline/model';
import type { Digest } from './digest';
import { textOf, titleOf } from './entry-text';
import { idOf, type Message, type Sender, type Told } from './message';

const MAX_SECTION_LENGTH = 3000;
const MAX_LISTED = 8;

function section(text: string): object {
  return { type: 'section', text: { type: 'plain_text', text: storableText(text, MAX_SECTION_LENGTH), emoji: false } };
}

function link(url: string, label: string): object {
  const text = `<${url.replaceAll('&', '&amp;')}|${label}>`;
  return { type: 'context', elements: [{ type: 'mrkdwn', text, verbatim: true }] };
}

function pathOf({ type, record, workspace, composition }: Told): string {
  if (record) return `/drift/${encodeURIComponent(record)}`;
  if (type === 'fleet.halted' && composition) return `/fleets/${encodeURIComponent(composition)}`;
  // What is gone has no page.
  if (!workspace || /^(workspace|composition)\.(deleted|forgotten|gone)$|^write\./.test(type)) return '/history';
  return `/w/${encodeURIComponent(workspace)}${composition ? `/c/${encodeURIComponent(composition)}` : ''}`;
}

function historyPathOf({ told, last, byType }: Digest): string {
  const since = new Date(told[0]!.time).toISOString();
  const query = new URLSearchParams({ since, until: new Date(Date.parse(last!.time) + 1).toISOString() });
  if (byType.size <= MAX_LISTED) for (const type of byType.keys()) query.append('type', type);
  return `/history?${query}`;
}

function listOf<Key>(counts: Map<Key, number>, nameOf: (key: Key) => string): string {
  const largestFirst = [...counts].sort(([, one], [, other]) => other - one);
  return firstFew(largestFirst, MAX_LISTED, ([key, count]) => `${nameOf(key)} (${count})`);
}

/** `entries` are those that the digest tells, whole. */
export function slackMessageOf({ tenant, consoleUrl }: Sender, digest: Digest, entries: Told[]): Message {
  const { count, byType, byPlace } = digest;
  const [first, last] = [digest.told[0]!, digest.last!];
  const home = `${consoleUrl}/t/${tenant}`;
  const summary = count === 1 ? titleOf(first.type) : `${count} entries: ${listOf(byType, titleOf)}`;
  const blocks = entries.flatMap((entry) => [section(textOf(entry)), link(home + pathOf(entry), 'Open in Plumbline')]);
  if (count > 1)
    blocks.unshift(
      section(summary + (byPlace.size ? `\nIn ${listOf(byPlace, (place) => storableText(place, 200))}` : '')),
    );
  const more = count - entries.length;
  if (more)
    blocks.push(link(home + historyPathOf(digest), `${counted(more, 'more entry', 'more entries')} in the history`));
  // Slack shows `text` in a notification, and makes a link of whatever looks like a host, such as a workspace's name.
  const body = JSON.stringify({ text: `Plumbline, ${tenant}: ${summary}`, blocks, unfurl_links: false });
  const id = idOf(count === 1 ? first : { hash: digestOf([first.hash, last.hash, count]) });
  return { id, contentType: 'application/json', body };
}
