// What the words of a condition's type or of a phase usually mean.

/** `failure` is what waiting will not mend. An error is mostly retried, so it is only `trouble`. */
export type Meaning = 'good' | 'work' | 'trouble' | 'failure';

const WORDS: Record<Meaning, string> = {
  good: `accepted admitted applied available bound complete completed compliant deployed established healthy installed programmed provisioned ready reconciled
    succeeded success successful synced synchronized valid`,
  work: `applying awaiting bootstrapping building cloning configuring connecting creating deleting deploying expanding
 finalising finalizing importing init
    initialising initializing inprogress installing launching migrating new pausing pending preparing processing progress
    progressing promoting provisioning queued reconciling recovering resizing restarting restoring resuming retrying
    rolling scaling scheduling starting stopping submitted syncing terminating updating upgrading wait waiting`,
  trouble: `backoff blocked crashloopbackoff critical degraded disconnected down err error errored errors failing lost
    missing notready offline outofsync red timeout unavailable unhealthy unknown unreachable unready unschedulable yellow`,
  failure:
    'aborted canceled cancelled denied fail failed failure fatal invalid rejected stalled terminal unrecoverable',
};

const MEANINGS = new Map(
  Object.entries(WORDS).flatMap(([meaning, words]) =>
    words.split(/\s+/).map((word) => [word, meaning as Meaning] as const),
  ),
);

/** Anything longer is a sentence, of which only the first word counts: a later one may mean anything. */
const MAX_WORDS = 5;
const MAX_LENGTH = 80;

const NEGATIONS = new Set(['no', 'non', 'not']);

export interface Word {
  readonly text: string;
  readonly meaning?: Meaning;
}

/** Splits `NotReady`, `IN_PROGRESS` or `Creating replica`. A word after a negation means the opposite. */
export function wordsOf(name: unknown): Word[] {
  if (typeof name !== 'string') return [];
  const texts = (name.slice(0, MAX_LENGTH).match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? []).map((text) =>
    text.toLowerCase(),
  );
  return (texts.length > MAX_WORDS ? texts.slice(0, 1) : texts).map((text, index) => {
    const [meaning, before] = [MEANINGS.get(text), texts[index - 1] ?? ''];
    if (!NEGATIONS.has(before)) return { text, meaning };
    return { text: `${before} ${text}`, meaning: meaning === 'good' ? 'trouble' : undefined };
  });
}

const WORST_FIRST: Meaning[] = ['failure', 'trouble', 'work'];

/** Undefined where no word is a sign of trouble or of work. */
export function worstOf(words: Word[]): Word | undefined {
  return WORST_FIRST.map((meaning) => words.find((word) => word.meaning === meaning)).find(Boolean);
}
