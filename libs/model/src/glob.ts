/** `*` matches any run of characters and nothing else is special. It never backtracks, so no pattern is expensive. */
export function globMatcher(pattern: string): (text: string) => boolean {
  const [first = '', ...parts] = pattern.split('*');
  const last = parts.pop();
  return (text) => {
    if (last === undefined) return text === first;
    if (!text.startsWith(first)) return false;
    let position = first.length;
    for (const part of parts) {
      const found = text.indexOf(part, position);
      if (found < 0) return false;
      position = found + part.length;
    }
    return text.length - last.length >= position && text.endsWith(last);
  };
}

export const matchesGlob = (pattern: string, text: string): boolean => globMatcher(pattern)(text);
