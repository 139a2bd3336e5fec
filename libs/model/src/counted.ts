/** `1 child`, or `2 children`. A verb may follow the noun in both forms. */
export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`;
}
