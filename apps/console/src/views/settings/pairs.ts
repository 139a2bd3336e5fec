/** Reads lines of `name=value`. A value may hold `=` itself. */
export function pairsOf(text: string, example: string): [name: string, value: string][] {
  const lines = text.split('\n').map((line) => line.trim());
  return lines.filter(Boolean).map((line) => {
    const [, name, value] = /^([^=]+)=(.*)$/.exec(line) ?? [];
    if (name === undefined || value === undefined)
      throw new Error(`Write "${line}" like ${example}, one on each line.`);
    return [name.trim(), value.trim()];
  });
}

/** As `pairsOf`, with the values of each name together. */
export function listsOf(text: string, example: string): Map<string, string[]> {
  const lists = new Map<string, string[]>();
  for (const [name, value] of pairsOf(text, example)) lists.set(name, [...(lists.get(name) ?? []), value]);
  return lists;
}
